// Top-k and rank. A pair is decided by the cheapest of three tests that is sure of it: the lines of
// formulas/screen.py, the matrix form with its error bound, and the exact formula.
#include <numeric>

#include "sweep.h"

namespace {

// Compares the current block's pairs with each query's threshold, and queues the undecided ones.
// With Counting it counts the sure winners; without, they are queued too.
template <class T, class Kind, bool Counting> class Screen {
  using V = Lanes<T>;
  static constexpr int VECTORS = TILE_ITEMS / V::size;

 public:
  explicit Screen(Sweep<T>& sweep)
      : sweep_(sweep), c_(V::all(sweep.c)), scale_(V::all(sweep.scale)), slack_(V::all(T(sweep.p.slack))) {}

  void measure_tile() {
    if constexpr (Kind::by_distance) {
      V lowest = V::all(INFINITY), highest = -lowest;
      for (int j = 0; j < sweep_.width; j += V::size) {
        const V lift = Kind::lift(sweep_.item(j), scale_, V::load(sweep_.bias + j));
        lowest = math::where(V::all(-INFINITY) < lift, math::min(lowest, lift), lowest);
        highest = math::max(highest, lift);
        lift.store(rise_ + j);
      }
      lowest_ = V::all(fold(lowest, [](auto a, auto b) HK_LAMBDA { return math::min(a, b); }));
      highest_ = V::all(fold(highest, [](auto a, auto b) HK_LAMBDA { return math::max(a, b); }));
      for (int j = 0; j < sweep_.width; j += V::size) (V::load(rise_ + j) - lowest_).store(rise_ + j);
    }
  }

  void run(const T* thresholds, int64_t* counts) {
    const Span queries = sweep_.queries;
    for (int64_t first = queries.begin; first < queries.end; first += V::size) {
      if constexpr (Kind::by_distance) {
        const auto u = sweep_.queries_from(first);
        const V threshold = V::load(thresholds + first, queries.end - first);
        keep(above_, Kind::chord(u, c_, scale_, threshold, lowest_, highest_));
        if (Counting) keep(below_, Kind::tangent(u, c_, scale_, threshold, lowest_, highest_));
      }
      for (int64_t i = first; i < std::min(first + V::size, queries.end); ++i) {
        const int64_t wins = query(i, int(i - first), V::all(thresholds[i]));
        if (Counting) counts[i] += wins;
      }
    }
  }

 private:
  using Lines = Line<T[V::size]>;
  static void keep(Lines& lines, Line<V> found) { found.start.store(lines.start), found.slope.store(lines.slope); }
  static Line<V> line(const Lines& lines, int lane) { return {V::all(lines.start[lane]), V::all(lines.slope[lane])}; }

  int64_t query(int64_t i, int lane, V threshold) {
    const auto own = sweep_.query(i);
    const T* products = sweep_.dots_of(i);
    uint32_t open[VECTORS];
    int pending[VECTORS], count = 0;  // the vectors with undecided pairs, listed without a branch
    int64_t won = 0;
    const Line<V> above = line(above_, lane);
    const Line<V> below = Counting && sweep_.is_usual(i) ? line(below_, lane) : Line<V>{V::all(NAN), V{}};
    for (int j = 0, end = sweep_.width; j < end; j += V::size) {
      uint32_t left = uint32_t((uint64_t(1) << V::size) - 1);
      if constexpr (Kind::by_distance) {
        const V product = V::load(products + j), rise = V::load(rise_ + j);
        const auto other = sweep_.item(j);
        left &= ~loses(product, own, other, above, rise, slack_).bits();
        if (Counting) {
          const uint32_t sure = wins(product, own, other, below, rise, slack_).bits();
          won += __builtin_popcount(sure), left &= ~sure;
        }
      }
      open[j / V::size] = left, pending[count] = j, count += left != 0;
    }
    if (!count) return won;

    uint32_t any = 0;
    sweep_.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      for (int n = 0; n < count; ++n) {
        const int j = pending[n];
        const V product = V::load(products + j), bias = V::load(sweep_.bias + j);
        const auto other = sweep_.item(j);
        const V logit = variant.logit(product, own, other, c_, scale_, bias);
        const V doubt = variant.doubt(product, own, other, c_, scale_, bias, slack_);
        uint32_t& left = open[j / V::size];
        left &= ~((logit + doubt < threshold) | (logit <= V::all(-INFINITY))).bits();
        if (Counting) {
          const uint32_t sure = left & (threshold < logit - doubt).bits();
          won += __builtin_popcount(sure), left &= ~sure;
        }
        any |= left;
      }
    });
    if (any) sweep_.queue(i, open, sweep_.bias);
    return won;
  }

  Sweep<T>& sweep_;
  const V c_, scale_, slack_;
  V lowest_, highest_;
  Lines above_ = {}, below_ = {};
  alignas(64) T rise_[TILE_ITEMS];
};

template <class T> struct Entry {
  T value = -INFINITY;
  int64_t index = -1;

  // The order of a top-k list: NaN, then the higher value, then the lower index.
  bool operator<(const Entry& other) const {
    if (value > other.value) return true;
    if (value < other.value) return false;
    const bool own_nan = value != value, other_nan = other.value != other.value;
    return own_nan != other_nan ? own_nan : index < other.index;
  }
};

// Puts `entry` in place of the worst of a heap.
template <class T> void replace_worst(Entry<T>* heap, int64_t k, Entry<T> entry) {
  int64_t hole = 0;
  for (int64_t child = 1; child < k; hole = child, child = 2 * child + 1) {
    child += child + 1 < k && heap[child] < heap[child + 1];
    if (!(entry < heap[child])) break;
    heap[hole] = heap[child];
  }
  heap[hole] = entry;
}

struct Exclusions {
  const int64_t* sorted;
  int64_t each;
  bool has(int64_t query, int64_t item) const {
    return std::binary_search(sorted + query * each, sorted + (query + 1) * each, item);
  }
};

template <class T, class Kind>
void select(const hk_pairs& p, Task task, int64_t k, Exclusions excluded, Entry<T>* heaps) {
  Sweep<T> sweep(p, task);
  Screen<T, Kind, false> screen(sweep);
  std::vector<T> thresholds(p.u.count, -INFINITY);
  // Tiles are taken a golden ratio apart. The first few are then a sample of the whole catalogue,
  // and thresholds rise as fast for a catalogue sorted from worst to best as for a shuffled one.
  const int64_t tiles = (task.items.size() + TILE_ITEMS - 1) / TILE_ITEMS;
  int64_t leap = int64_t(tiles * 0.618);
  while (std::gcd(leap, tiles) != 1) ++leap;
  for (int64_t n = 0, tile = 0; n < tiles; ++n, tile = (tile + leap) % tiles) {
    sweep.load_tile(task.items.begin + tile * TILE_ITEMS);
    screen.measure_tile();
    sweep.for_each_block([&] {
      screen.run(thresholds.data(), nullptr);
      sweep.rescore();
      for (const Pair<T>& pair : sweep.queued) {
        Entry<T>*heap = heaps + pair.query * k, entry{pair.value, sweep.items.begin + pair.column};
        if (!(entry < heap[0]) || excluded.has(pair.query, entry.index)) continue;
        replace_worst(heap, k, entry);
        thresholds[pair.query] = heap[0].value;
      }
      sweep.queued.clear();
    });
  }
}

template <class T, class Kind> void count(const hk_pairs& p, Task task, const T* thresholds, int64_t* counts) {
  Sweep<T> sweep(p, task);
  Screen<T, Kind, true> screen(sweep);
  sweep.run([&] {
    if (sweep.queries.begin == task.queries.begin) screen.measure_tile();
    screen.run(thresholds, counts);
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
        select<T, decltype(kind)>(*p, task, k, {exclude, excluded}, &heaps[task.part % parts * queries * k]);
      });
    });
    const int64_t threads = thread_count(p->queue, double(heaps.size()), 1024);
    for_each_part(threads, [&](int64_t thread) {
      const Span own = piece(queries, 1, thread, threads);
      std::vector<Entry<T>> all(parts * k);
      for (int64_t i = own.begin; i < own.end; ++i) {
        for (int64_t part = 0; part < parts; ++part) std::copy_n(&heaps[(part * queries + i) * k], k, &all[part * k]);
        std::sort(all.begin(), all.end());
        for (int64_t n = 0; n < k; ++n) ((T*)values)[i * k + n] = all[n].value, indices[i * k + n] = all[n].index;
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
        count<T, decltype(kind)>(*p, task, (const T*)threshold, &partial[task.part % parts * stride]);
      });
    });
    for (int64_t i = 0; i < queries; ++i) {
      counts[i] = 0;
      for (int64_t part = 0; part < parts; ++part) counts[i] += partial[part * stride + i];
    }
  });
}
