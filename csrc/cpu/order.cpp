// Top-k and rank.
#include <numeric>

#include "best.h"
#include "screen.h"

namespace {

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
void select(const hk_problem& p, Task task, int64_t k, Exclusions excluded, Best<T>& best) {
  Sweep<T> sweep(p, task);
  Screen<T, Kind, false> screen(sweep);
  const TileOrder order(task.items);
  for (int64_t n = 0; n < order.tiles; ++n) {
    sweep.load_tile(order.start(n), order.start(n + 1));
    screen.measure_tile();
    sweep.for_each_block([&] {
      for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i)
        screen.run(i, n ? best.worst(i) : screen.seed(i, k + excluded.among(i, sweep.items).size()));
      sweep.rescore();
      for (const Pair<T>& pair : sweep.queued) {
        const int64_t item = sweep.items.begin + pair.column;
        if (!excluded.among(pair.query, {item, item + 1}).size())
          best.offer(pair.query, pair.value, item);
      }
      sweep.queued.clear();
    });
  }
}

template <class T, class Kind>
void count(const hk_problem& p, Task task, const T* thresholds, int64_t* counts) {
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

const char* hk_topk(const hk_problem* p, int64_t k, const int64_t* exclude, int64_t excluded,
                    void* values, int64_t* indices) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Division division(*p, 16.0 * k);
    const int64_t queries = p->u.count, parts = division.item_parts();
    const Exclusions left_out = exclude ? Exclusions{exclude, nullptr, excluded}
                                        : Exclusions{extras(*p).excluded, extras(*p).starts};
    std::vector<Best<T>> best;
    for (int64_t part = 0; part < parts; ++part) best.emplace_back(queries, p->v.count, k);
    with_kind(*p, [&](auto kind) {
      division.run(*p, [&](Task task) {
        select<T, decltype(kind)>(*p, task, k, left_out, best[task.part % parts]);
      });
    });
    const int64_t threads = thread_count(p->queue, double(parts * queries * k), 1024);
    for_each_part(threads, [&](int64_t thread) {
      const Span own = piece(queries, 1, thread, threads);
      for (int64_t i = own.begin; i < own.end; ++i) {
        for (int64_t part = 1; part < parts; ++part) best[0].take(i, best[part]);
        best[0].write(i, (T*)values + i * k, indices + i * k);
      }
    });
  });
}

const char* hk_count(const hk_problem* p, const void* threshold, int64_t* counts) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Division division(*p);
    const int64_t queries = p->u.count, parts = division.item_parts();
    // Padded, so that no two threads count in one cache line.
    const int64_t stride = queries + 8;
    std::vector<int64_t> partial(parts * stride);
    with_kind(*p, [&](auto kind) {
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
