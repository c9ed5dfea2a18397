// Top-k and rank. A pair is decided by the cheapest of three tests that is sure of it: the lines of
// formulas/screen.py, the matrix form with its error bound, and the exact formula.
#include <numeric>

#include "../half.h"
#include "sweep.h"

namespace {

// Compares the current block's pairs with each query's threshold, and queues the undecided ones.
// With Counting it counts the sure winners; without, they are queued too.
//
// The items' lifts are cut into as many bands as a register has lanes. A query has a line for each
// band, which an item picks with one shuffle; a single line would be loose for unsorted items.
template <class T, class Kind, bool Counting> class Screen {
  using S = Vec<T>;
  struct Lines {
    Line<S> above, below;
    T threshold = NAN;  // that they were drawn for
  };

 public:
  explicit Screen(Sweep<T>& sweep)
      : sweep_(sweep), c_(S::all(sweep.c)), scale_(S::all(sweep.scale)), slack_(S::all(T(sweep.p.slack))),
        lines_(sweep.task.queries.size()) {
    if constexpr (Kind::by_distance) {
      const Span items = sweep.task.items;
      S lowest = S::all(INFINITY), highest = -lowest;
      for (int64_t first = items.begin; first < items.end; first += S::size) {
        const auto load = [&](const T* from) HK_LAMBDA { return S::load(from + first, items.end - first); };
        const auto item = make_radial([&](int f) HK_LAMBDA { return load(sweep.field_of(sweep.p.v, f)); });
        const S lift = Kind::lift(item, scale_, sweep.p.bias ? load((const T*)sweep.p.bias) : S{});
        const Mask<T> real{isa::first<T>(S::share(items.end - first, 0))};
        const auto counts = real & (math::abs(lift) < S::all(INFINITY));
        lowest = math::where(counts, math::min(lowest, lift), lowest);
        highest = math::where(counts, math::max(highest, lift), highest);
      }
      const T low = math::least(lowest), high = math::greatest(highest), band = (high - low) / S::size;
      for (int n = 0; n < S::size; ++n) starts_.r[0][n] = low + n * band, ends_.r[0][n] = low + (n + 1) * band;
      lowest_ = S::all(low), bands_a_lift_ = S::all(band > 0 ? 1 / band : 0);
    }
  }

  void measure_tile() {
    if constexpr (Kind::by_distance)
      for (int j = 0; j < sweep_.width; j += S::size) {
        const S lift = Kind::lift(sweep_.template item<S>(j), scale_, S::load(sweep_.bias + j));
        const S place = math::min(S::all(S::size - 1), math::max(S{}, (lift - lowest_) * bands_a_lift_));
        bands_[j / S::size] = __builtin_convertvector(place.r[0], Integers<T>);
        (lift - in_band(starts_, j)).store(rise_ + j);
      }
  }

  // The number of sure winners for query i.
  int64_t run(int64_t i, T threshold) {
    int64_t won = 0;
    uint32_t any = 0;
    if constexpr (Kind::by_distance) {
      const auto own = sweep_.template query<S>(i);
      const T* products = sweep_.dots_of(i);
      const Lines& lines = lines_for(i, threshold);
      const Line<S> above = lines.above;
      const Line<S> below = Counting && sweep_.is_usual(i) ? lines.below : Line<S>{S::all(NAN), S{}};
      const S slack = slack_;
      for (int64_t first = 0, end = sweep_.width; first < end; first += Lanes<T>::size)
        HK_UNROLL for (int64_t n = 0; n < Lanes<T>::size / S::size; ++n) {
          const int64_t j = first + n * S::size;
          const S product = S::load(products + j), rise = S::load(rise_ + j);
          const auto other = sweep_.template item<S>(j);
          uint32_t left = ALL ^ loses(product, own, other, in_band(above, j), rise, slack).bits();
          if (Counting) {
            const uint32_t sure = wins(product, own, other, in_band(below, j), rise, slack).bits();
            won += __builtin_popcount(sure), left &= ~sure;
          }
          any |= open_[uint64_t(j) / S::size] = left;
        }
      if (!any) return won;
    } else {
      std::fill_n(open_, sweep_.width / S::size, ALL);
    }
    int vectors = 0, pairs = 0;
    for (int j = 0; j < sweep_.width; j += S::size) {  // listed without a branch
      const uint32_t left = open_[j / S::size];
      listed_[vectors] = j, vectors += left != 0, pairs += __builtin_popcount(left);
    }
    // For a few scattered pairs the exact formula, which gathers them, is the cheaper one.
    if (pairs > 2 * vectors) won += estimate(i, S::all(threshold), vectors);
    for (int n = 0; n < vectors; ++n) sweep_.queue(i, listed_[n], open_[listed_[n] / S::size], sweep_.bias);
    return won;
  }

  // A score that `count` items of the tile surely reach, for a query that has no threshold yet.
  T seed(int64_t i, int64_t count) {
    const int groups = int(round_up(count + count / 2, S::size));
    if (2 * groups > sweep_.width) return -INFINITY;
    alignas(64) T best[TILE_ITEMS / 2];  // of each group of items
    std::fill_n(best, groups, -INFINITY);
    sweep_.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      for (int j = 0, group = 0; j < sweep_.width; j += S::size, group = (group + S::size) % groups) {
        const auto [logit, doubt] = matrix_form(variant, i, j);
        math::max(S::load(best + group), logit - doubt).store(best + group);
      }
    });
    T found = -INFINITY;
    for (int group = 0; group < groups; ++group) {
      int reaching = 0;
      for (int j = 0; j < groups; j += S::size)
        reaching += __builtin_popcountll((S::all(best[group]) <= S::load(best + j)).bits());
      found = std::max(found, reaching >= count ? best[group] : -INFINITY);
    }
    return found;
  }

 private:
  static constexpr uint32_t ALL = (1u << S::size) - 1;

  HK_INLINE S in_band(S table, uint64_t j) const { return {isa::look_up<T>(table.r[0], bands_[j / S::size])}; }
  HK_INLINE Line<S> in_band(Line<S> table, uint64_t j) const { return {in_band(table.start, j), in_band(table.slope, j)}; }

  const Lines& lines_for(int64_t i, T threshold) {
    Lines& lines = lines_[i - sweep_.task.queries.begin];
    if (lines.threshold != threshold) {
      const auto own = sweep_.template query<S>(i);
      lines.threshold = threshold;
      lines.above = Kind::chord(own, c_, scale_, S::all(threshold), starts_, ends_);
      if (Counting) lines.below = Kind::tangent(own, c_, scale_, S::all(threshold), starts_, ends_);
    }
    return lines;
  }

  // The logits of query i from column j on, and their error bounds.
  template <class Variant> HK_INLINE std::pair<S, S> matrix_form(Variant, int64_t i, int j) const {
    const auto own = sweep_.template query<S>(i), other = sweep_.template item<S>(j);
    const S product = S::load(sweep_.dots_of(i) + j), bias = S::load(sweep_.bias + j);
    return {Variant::logit(product, own, other, c_, scale_, bias),
            Variant::doubt(product, own, other, c_, scale_, bias, slack_)};
  }

  // Closes the pairs of the listed vectors that the matrix form decides, and counts the winners.
  int64_t estimate(int64_t i, S threshold, int vectors) {
    int64_t won = 0;
    sweep_.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      for (int n = 0; n < vectors; ++n) {
        const auto [logit, doubt] = matrix_form(variant, i, listed_[n]);
        uint32_t& left = open_[listed_[n] / S::size];
        left &= ~((logit + doubt < threshold) | (logit <= S::all(-INFINITY))).bits();
        if (Counting) {
          const uint32_t sure = left & (threshold < logit - doubt).bits();
          won += __builtin_popcount(sure), left &= ~sure;
        }
      }
    });
    return won;
  }

  Sweep<T>& sweep_;
  const S c_, scale_, slack_;
  S starts_, ends_, lowest_, bands_a_lift_;  // of the bands
  std::vector<Lines> lines_;
  Integers<T> bands_[TILE_ITEMS / S::size];
  alignas(64) T rise_[TILE_ITEMS];
  uint32_t open_[TILE_ITEMS / S::size];   // the undecided pairs of each vector
  int listed_[TILE_ITEMS / S::size + 1];  // the first columns of the vectors that have any
};

// A logit and an item as one integer that is larger for a better place in a top-k list: NaN, then
// the higher logit, then the lower index. Comparing integers takes no branch.
template <class T> class Entry {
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
template <class T> void replace_worst(Entry<T>* heap, int64_t k, Entry<T> entry) {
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
    const int64_t *end = sorted + (query + 1) * each, *first = std::lower_bound(end - each, end, items.begin);
    return first == end || *first >= items.end ? 0 : std::lower_bound(first, end, items.end) - first;
  }
};

template <class T, class Kind>
void select(const hk_pairs& p, Task task, int64_t k, Exclusions excluded, Entry<T>* heaps) {
  Sweep<T> sweep(p, task);
  Screen<T, Kind, false> screen(sweep);
  // Tiles are taken a golden ratio apart. The first few are then a sample of the whole catalogue,
  // and thresholds rise as fast for a catalogue sorted from worst to best as for a shuffled one.
  const int64_t tiles = (task.items.size() + TILE_ITEMS - 1) / TILE_ITEMS;
  int64_t leap = int64_t(tiles * 0.618);
  while (std::gcd(leap, tiles) != 1) ++leap;
  const auto start = [&](int64_t tile) { return task.items.begin + tile % tiles * TILE_ITEMS; };
  for (int64_t n = 0, tile = 0; n < tiles; ++n, tile = (tile + leap) % tiles) {
    sweep.load_tile(start(tile), start(tile + leap));
    screen.measure_tile();
    sweep.for_each_block([&] {
      for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i)
        screen.run(i, n ? heaps[i * k].logit() : screen.seed(i, k + excluded.among(i, sweep.items)));
      sweep.rescore();
      for (const Pair<T>& pair : sweep.queued) {
        const int64_t item = sweep.items.begin + pair.column;
        Entry<T>*heap = heaps + pair.query * k, entry(pair.value, item);
        if (entry.beats(heap[0]) && !excluded.among(pair.query, {item, item + 1})) replace_worst(heap, k, entry);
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
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i) counts[i] += screen.run(i, thresholds[i]);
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
        std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.beats(b); });
        for (int64_t n = 0; n < k; ++n) ((T*)values)[i * k + n] = all[n].logit(), indices[i * k + n] = all[n].item();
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
