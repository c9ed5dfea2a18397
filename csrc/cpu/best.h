// The k best items so far, for each query.
#pragma once

#include <algorithm>
#include <vector>

#include "../half.h"
#include "simd.h"

// A logit and an item as one integer that is larger for a better place in a top-k list: NaN, then
// the higher logit, then the lower index. Comparing integers takes no branch.
template <class T, class Key>
struct Entry {
  using Bits = std::make_unsigned_t<typename Registers<T>::Integer>;
  static constexpr Bits SIGN = Bits(1) << (8 * sizeof(T) - 1);
  static constexpr int HALF = 4 * sizeof(Key);
  static constexpr Key ITEM_BITS = (Key(1) << HALF) - 1;

  static Key of(T logit, int64_t item) {
    const Bits bits = same_bits<Bits>(logit != logit ? T(NAN) : logit + 0);  // -0 ties with 0
    return Key(bits ^ (bits & SIGN ? ~Bits(0) : SIGN)) << HALF | (ITEM_BITS - Key(item + 1));
  }
  static T logit(Key key) {
    const Bits bits = Bits(key >> HALF);
    return same_bits<T>(Bits(bits ^ (bits & SIGN ? SIGN : ~Bits(0))));
  }
  static int64_t item(Key key) { return int64_t(~key & ITEM_BITS) - 1; }
};

// Each list is a heap with its worst entry first. A short one is kept fully sorted, which is a heap
// too: it then takes an entry in a few vector steps, where a heap's branches would mispredict.
template <class T, class Key>
class Lists {
  using E = Entry<T, Key>;
  static constexpr int GROUP = 8;

 public:
  // An empty place beats every item at -inf. The places past the k-th are above every entry.
  Lists(int64_t queries, int64_t k)
      : k_(k),
        sorted_(sizeof(Key) == 8 && k <= 128 && LANES<double> == GROUP),
        stride_(sorted_ ? (k / GROUP + 2) * GROUP : k),
        keys_(queries * stride_, ~Key(0)) {
    for (int64_t i = 0; i < queries; ++i) std::fill_n(list(i), k, E::of(-INFINITY, -1));
  }

  T worst(int64_t query) { return E::logit(*list(query)); }
  void offer(int64_t query, T logit, int64_t item) { insert(list(query), E::of(logit, item)); }

  void take(int64_t query, Lists& other) {
    for (int64_t n = 0; n < k_; ++n) insert(list(query), other.list(query)[n]);
  }

  void write(int64_t query, T* values, int64_t* indices) {
    Key* keys = list(query);
    if (!sorted_) std::sort(keys, keys + k_);
    for (int64_t n = 0; n < k_; ++n)
      values[n] = E::logit(keys[k_ - 1 - n]), indices[n] = E::item(keys[k_ - 1 - n]);
  }

 private:
  Key* list(int64_t query) { return keys_.data() + query * stride_; }

  void insert(Key* keys, Key key) const {
    if constexpr (sizeof(Key) == 8)
      if (sorted_) return insert_sorted(keys, key);
    if (key <= keys[0]) return;
    int64_t hole = 0;
    for (int64_t child = 1; child < k_; hole = child, child = 2 * child + 1) {
      child += keys[child] > keys[std::min(child + 1, k_ - 1)];
      if (key <= keys[child]) break;
      keys[hole] = keys[child];
    }
    keys[hole] = key;
  }

  void insert_sorted(Key* keys, Key key) const {
    typedef uint64_t Group __attribute__((vector_size(8 * GROUP), aligned(8)));
    Group *groups = (Group*)keys, own = groups[0];
    for (int64_t n = 0, end = k_; n * GROUP < end; ++n) {
      const Group following = groups[n + 1];
      const Group above = {own[1], own[2], own[3], own[4], own[5], own[6], own[7], following[0]};
      const Group lower = above < key ? above : key + Group{};
      groups[n] = own > lower ? own : lower, own = following;
    }
  }

  int64_t k_;
  bool sorted_;
  int64_t stride_;
  std::vector<Key> keys_;
};

// Lists with the narrowest keys that hold a logit and an index.
template <class T>
class Best {
  using Wide = unsigned __int128;

 public:
  Best(int64_t queries, int64_t items, int64_t k)
      : is_narrow_(sizeof(T) == 4 && items <= UINT32_MAX),
        narrow_(is_narrow_ ? queries : 0, k),
        wide_(is_narrow_ ? 0 : queries, k) {}

  T worst(int64_t query) { return is_narrow_ ? narrow_.worst(query) : wide_.worst(query); }
  void offer(int64_t query, T logit, int64_t item) {
    is_narrow_ ? narrow_.offer(query, logit, item) : wide_.offer(query, logit, item);
  }
  // Offers the query's entries in `other`.
  void take(int64_t query, Best& other) {
    is_narrow_ ? narrow_.take(query, other.narrow_) : wide_.take(query, other.wide_);
  }
  // The query's list, best first. It can take no more entries afterwards.
  void write(int64_t query, T* values, int64_t* indices) {
    is_narrow_ ? narrow_.write(query, values, indices) : wide_.write(query, values, indices);
  }

 private:
  bool is_narrow_;
  Lists<T, std::conditional_t<sizeof(T) == 4, uint64_t, Wide>> narrow_;
  Lists<T, Wide> wide_;
};
