// The k best items so far, for each query.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "../half.h"
#include "storage.h"

// A number as an unsigned integer of the same order. NaN is the largest, and -0 ties with 0.
template <class T>
struct Ordered {
  using Bits = std::make_unsigned_t<typename Registers<T>::Integer>;
  static constexpr Bits SIGN = Bits(1) << (8 * sizeof(T) - 1);

  static Bits bits(T x) {
    const Bits found = same_bits<Bits>(x != x ? T(NAN) : x + 0);
    return found ^ (found & SIGN ? ~Bits(0) : SIGN);
  }
  static T value(Bits bits) { return same_bits<T>(Bits(bits ^ (bits & SIGN ? SIGN : ~Bits(0)))); }
};

// A logit and an item as one integer that is larger for a better place in a top-k list: NaN, then
// the higher logit, then the lower index. Comparing integers takes no branch.
template <class T, class Key>
struct Entry {
  static constexpr int HALF = 4 * sizeof(Key);
  static constexpr Key ITEM_BITS = (Key(1) << HALF) - 1;

  static Key of(T logit, int64_t item) {
    return Key(Ordered<T>::bits(logit)) << HALF | (ITEM_BITS - Key(item + 1));
  }
  static T logit(Key key) { return Ordered<T>::value(typename Ordered<T>::Bits(key >> HALF)); }
  static int64_t item(Key key) { return int64_t(~key & ITEM_BITS) - 1; }
};

// Sorts by one byte at a time, less those that all keys share. Gives `keys` or `spare`.
template <class Key>
const Key* radix_sort(Key* keys, Key* spare, int64_t count) {
  Key varying = 0;
  for (int64_t n = 1; n < count; ++n) varying |= keys[n] ^ keys[0];
  for (int shift = 0; shift < int(8 * sizeof(Key)); shift += 8) {
    if (!uint8_t(varying >> shift)) continue;
    int64_t places[257] = {};
    for (int64_t n = 0; n < count; ++n) ++places[uint8_t(keys[n] >> shift) + 1];
    std::partial_sum(places, places + 256, places);
    for (int64_t n = 0; n < count; ++n) spare[places[uint8_t(keys[n] >> shift)]++] = keys[n];
    std::swap(keys, spare);
  }
  return keys;
}

// A list starts with an entry that all new ones must beat. A short list is kept sorted, which takes
// a few vector steps for each entry. A long one collects entries in any order behind that first
// one, and is cut back to k when it is full.
template <class T, class Key>
class Lists {
  using E = Entry<T, Key>;
  static constexpr int GROUP = 8, RADIX_FROM = 128;

 public:
  // An empty place beats every item at -inf. In a sorted list, those past the k-th beat all
  // entries.
  Lists(int64_t queries, int64_t k)
      : k_(k),
        sorted_(sizeof(Key) == 8 && k <= 128 && LANES<double> == GROUP),
        stride_(sorted_ ? (k / GROUP + 2) * GROUP : k + k / 2 + 2),
        keys_(queries * stride_),
        sizes_(sorted_ ? 0 : queries) {
    if (sorted_) std::fill_n((Key*)keys_, queries * stride_, ~Key(0));
    for (int64_t i = 0; i < queries; ++i) std::fill_n(list(i), sorted_ ? k : 1, empty());
  }

  std::pair<T, int64_t> bar(int64_t query) {
    return {E::logit(*list(query)), E::item(*list(query))};
  }
  void offer(int64_t query, T logit, int64_t item) { insert(query, E::of(logit, item)); }

  void take(int64_t query, Lists& other) {
    const Key* keys = other.list(query) + !sorted_;
    for (int64_t n = sorted_ ? k_ : other.sizes_[query]; n > 0; --n) insert(query, *keys++);
  }

  void write(int64_t query, T* values, int64_t* indices) {
    const int64_t count = sorted_ ? k_ : sizes_[query];
    Key* const keys = list(query) + !sorted_;
    const bool by_radix = !sorted_ && count >= RADIX_FROM;
    const Scratch<Key> spare(by_radix ? count : 0);
    if (!sorted_ && !by_radix) std::sort(keys, keys + count);
    const Key* ascending = by_radix ? radix_sort<Key>(keys, spare, count) : keys;
    for (int64_t n = 0; n < k_; ++n) {
      const Key key = n < count ? ascending[count - 1 - n] : empty();
      values[n] = E::logit(key), indices[n] = E::item(key);
    }
  }

 private:
  static Key empty() { return E::of(-INFINITY, -1); }
  Key* list(int64_t query) { return keys_ + query * stride_; }

  void insert(int64_t query, Key key) {
    Key* keys = list(query);
    if constexpr (sizeof(Key) == 8)
      if (sorted_) return insert_sorted(keys, key);
    if (key <= keys[0]) return;
    int64_t& size = sizes_[query];
    keys[++size] = key;
    if (size == k_) keys[0] = *std::min_element(keys + 1, keys + 1 + k_);
    if (size + 1 < stride_) return;
    std::nth_element(keys + 1, keys + k_, keys + stride_, std::greater<Key>());
    keys[0] = keys[k_], size = k_;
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
  Scratch<Key> keys_;
  std::vector<int64_t> sizes_;  // of the long lists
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

  // The logit and the item of an entry that any new one must beat.
  std::pair<T, int64_t> bar(int64_t query) {
    return is_narrow_ ? narrow_.bar(query) : wide_.bar(query);
  }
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
