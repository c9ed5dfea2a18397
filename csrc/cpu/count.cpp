// The number of items that reach each query's threshold, which gives a target's rank.
#include "filter.h"
#include "origin.h"

namespace {

// Counts among logits that are known, and queues those that are NaN.
template <class T>
int64_t count_known(Sweep<T>& sweep, int64_t i, const T* logits, T threshold) {
  using V = Lanes<T>;
  int64_t won = 0;
  for (int j = 0; j < sweep.width; j += V::size) {
    const V logit = V::load(logits + j);
    won +=
        __builtin_popcountll(((V::all(-INFINITY) < logit) & !(logit < V::all(threshold))).bits());
    sweep.queue(i, j, (!(logit <= logit)).bits(), sweep.bias);
  }
  return won;
}

template <class T, class Kind>
void count(const hk_problem& p, Task task, const T* thresholds, int64_t* counts) {
  Sweep<T> sweep(p, task);
  Filter<T, Kind, true> filter(sweep);
  Origin<T, Kind> origin(sweep);
  sweep.run([&] {
    if (sweep.queries.begin == task.queries.begin) filter.measure_tile();
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i)
      counts[i] += origin.holds(i) ? count_known(sweep, i, origin.logits(), thresholds[i])
                                   : filter.run(i, thresholds[i]);
    sweep.rescore();
    for (const Pair<T>& pair : sweep.queued)
      counts[pair.query] += !(pair.value < thresholds[pair.query]) && pair.value != -INFINITY;
    sweep.queued.clear();
  });
}

}  // namespace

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
