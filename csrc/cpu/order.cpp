// Top-k and rank.
#include <numeric>

#include "../half.h"
#include "screen.h"

namespace {

// A logit and an item as one integer that is larger for a better place in a top-k list: NaN, then
// the higher logit, then the lower index. Comparing integers takes no branch.
template <class T>
class Entry {
  using Bits = std::make_unsigned_t<typename Registers<T>::Integer>;
  static constexpr Bits SIGN = Bits(1) << (8 * sizeof(T) - 1);

 public:
  // An empty place beats every item at -inf.
  Entry(T logit = -INFINITY, int64_t item = -1) {
    const Bits bits = same_bits<Bits>(logit != logit ? T(NAN) : logit + 0);  // -0 ties with 0
    key_ = (unsigned __int128)(bits ^ (bits & SIGN ? ~Bits(0) : SIGN)) << 64 | ~uint64_t(item + 1);
  }
  T logit() const {
    const Bits bits = Bits(key_ >> 64);
    return same_bits<T>(Bits(bits ^ (bits & SIGN ? SIGN : ~Bits(0))));
  }
  int64_t item() const { return int64_t(~uint64_t(key_)) - 1; }
  bool beats(const Entry& other) const { return key_ > other.key_; }

 private:
  unsigned __int128 key_;
};

// Puts `entry` in place of the worst of a heap.
template <class T>
void replace_worst(Entry<T>* heap, int64_t k, Entry<T> entry) {
  int64_t hole = 0;
  for (int64_t child = 1; child < k; hole = child, child = 2 * child + 1) {
    child += heap[child].beats(heap[std::min(child + 1, k - 1)]);
    if (!entry.beats(heap[child])) break;
    heap[hole] = heap[child];
  }
  heap[hole] = entry;
}

struct Exclusions {
  const int64_t* sorted;
  int64_t each;
  // How many of a query's exclusions name one of `items`.
  int64_t among(int64_t query, Span items) const {
    const int64_t *end = sorted + (query + 1) * each,
                  *first = std::lower_bound(end - each, end, items.begin);
    return first == end || *first >= items.end ? 0
                                               : std::lower_bound(first, end, items.end) - first;
  }
};

// Runs of tiles, taken a golden ratio apart. The first few are then a sample of the whole
// catalogue, and thresholds rise nearly as fast when it is sorted from worst to best as when it is
// shuffled. Within a run memory is read in order.
class TileOrder {
 public:
  explicit TileOrder(Span items)
      : tiles((items.size() + TILE_ITEMS - 1) / TILE_ITEMS),
        first_(items.begin),
        run_(tiles / 256 + 1),
        runs_(tiles / run_),
        leap_(int64_t(runs_ * 0.618)) {
    while (std::gcd(leap_, runs_) != 1) ++leap_;
  }

  // The first item of the n-th tile; the tiles that fill no run come last.
  int64_t start(int64_t n) const {
    const int64_t run = n / run_;
    return first_ + (run < runs_ ? run * leap_ % runs_ * run_ + n % run_ : n) * TILE_ITEMS;
  }

  const int64_t tiles;

 private:
  int64_t first_, run_, runs_, leap_;
};

template <class T, class Kind>
void select(const hk_pairs& p, Task task, int64_t k, Exclusions excluded, Entry<T>* heaps) {
  Sweep<T> sweep(p, task);
  Screen<T, Kind, false> screen(sweep);
  const TileOrder order(task.items);
  for (int64_t n = 0; n < order.tiles; ++n) {
    sweep.load_tile(order.start(n), order.start(n + 1));
    screen.measure_tile();
    sweep.for_each_block([&] {
      for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i)
        screen.run(i,
                   n ? heaps[i * k].logit() : screen.seed(i, k + excluded.among(i, sweep.items)));
      sweep.rescore();
      for (const Pair<T>& pair : sweep.queued) {
        const int64_t item = sweep.items.begin + pair.column;
        Entry<T>*heap = heaps + pair.query * k, entry(pair.value, item);
        if (entry.beats(heap[0]) && !excluded.among(pair.query, {item, item + 1}))
          replace_worst(heap, k, entry);
      }
      sweep.queued.clear();
    });
  }
}

template <class T, class Kind>
void count(const hk_pairs& p, Task task, const T* thresholds, int64_t* counts) {
  Sweep<T> sweep(p, task);
  Screen<T, Kind, true> screen(sweep);
  sweep.run([&] {
    if (sweep.queries.begin == task.queries.begin) screen.measure_tile();
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i)
      counts[i] += screen.run(i, thresholds[i]);
    sweep.rescore();
    for (const Pair<T>& pair : sweep.queued)
      counts[pair.query] += !(pair.value < thresholds[pair.query]) && pair.value != -INFINITY;
    sweep.queued.clear();
  });
}

}  // namespace

const char* hk_topk(const hk_pairs* p, int64_t k, const int64_t* exclude, int64_t excluded,
                    void* values, int64_t* indices) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Division division(*p, 16.0 * k);
    const int64_t queries = p->u.count, parts = division.item_parts();
    std::vector<Entry<T>> heaps(parts * queries * k);
    with_kind(p->kind, [&](auto kind) {
      division.run(*p, [&](Task task) {
        select<T, decltype(kind)>(*p, task, k, {exclude, excluded},
                                  &heaps[task.part % parts * queries * k]);
      });
    });
    const int64_t threads = thread_count(p->queue, double(heaps.size()), 1024);
    for_each_part(threads, [&](int64_t thread) {
      const Span own = piece(queries, 1, thread, threads);
      std::vector<Entry<T>> all(parts * k);
      for (int64_t i = own.begin; i < own.end; ++i) {
        for (int64_t part = 0; part < parts; ++part)
          std::copy_n(&heaps[(part * queries + i) * k], k, &all[part * k]);
        std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.beats(b); });
        for (int64_t n = 0; n < k; ++n)
          ((T*)values)[i * k + n] = all[n].logit(), indices[i * k + n] = all[n].item();
      }
    });
  });
}

const char* hk_count(const hk_pairs* p, const void* threshold, int64_t* counts) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Division division(*p);
    const int64_t queries = p->u.count, parts = division.item_parts();
    // Padded, so that no two threads count in one cache line.
    const int64_t stride = queries + 8;
    std::vector<int64_t> partial(parts * stride);
    with_kind(p->kind, [&](auto kind) {
      division.run(*p, [&](Task task) {
        count<T, decltype(kind)>(*p, task, (const T*)threshold,
                                 &partial[task.part % parts * stride]);
      });
    });
    for (int64_t i = 0; i < queries; ++i) {
      counts[i] = 0;
      for (int64_t part = 0; part < parts; ++part) counts[i] += partial[part * stride + i];
    }
  });
}
