// The ranks of several targets per query in one pass: each item finds its place among them.
#include "sweep.h"

namespace {

// For each of `count` logits, how many of the m ascending thresholds lie at or below it. The
// binary searches advance together and with no branch, so that none waits for its own loads.
template <class T>
void place(int64_t* places, const T* logits, int count, const T* thresholds, int64_t m) {
  std::fill_n(places, count, 0);
  for (; m > 1; m -= m / 2)
    for (int64_t n = 0, half = m / 2; n < count; ++n)
      places[n] += -int64_t(thresholds[places[n] + half] <= logits[n]) & half;
  for (int n = 0; n < count; ++n) places[n] += thresholds[places[n]] <= logits[n];
}

template <class T, class Kind>
void tally(const hk_problem& p, Task task, const T* thresholds, int64_t m, int64_t* tallies) {
  using S = Vec<T>;
  Sweep<T> sweep(p, task);
  const S c = S::all(sweep.c), scale = S::all(sweep.scale), error = S::all(T(p.product_error));
  alignas(64) T least[TILE_ITEMS], most[TILE_ITEMS];  // that each exact logit can be
  uint32_t open[TILE_ITEMS / S::size];                // the pairs that may reach a threshold
  int columns[TILE_ITEMS];
  int64_t places[TILE_ITEMS];
  sweep.run([&] {
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i) {
      const T* own = thresholds + i * m;
      sweep.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
        const auto u = sweep.template query<S>(i);
        for (int j = 0; j < sweep.width; j += S::size) {
          const auto v = sweep.template item<S>(j);
          const S product = S::load(sweep.dots_of(i) + j), bias = S::load(sweep.bias + j);
          const S logit = variant.logit(product, u, v, c, scale, bias);
          const S bound = variant.error_bound(product, u, v, c, scale, bias, error);
          (logit - bound).store(least + j), (logit + bound).store(most + j);
          open[j / S::size] =
              (!((logit + bound < S::all(own[0])) | (logit <= S::all(-INFINITY)))).bits();
        }
      });
      int count = 0;
      for (int j = 0, end = int(sweep.items.size()); j < end; ++j) {  // listed without a branch
        columns[count] = j, least[count] = least[j];
        count += open[j / S::size] >> j % S::size & 1;
      }
      place(places, least, count, own, m);
      for (int n = 0; n < count; ++n)
        if ((places[n] == m) | (most[columns[n]] < own[std::min(places[n], m - 1)]))
          ++tallies[i * (m + 1) + places[n]];
        else
          sweep.queue(i, columns[n], 1, sweep.bias);
    }
    sweep.rescore();
    for (const Pair<T>& pair : sweep.queued) {
      const T logit = std::isnan(pair.value) ? INFINITY : pair.value;  // NaN reaches them all
      place(places, &logit, 1, thresholds + pair.query * m, m);
      tallies[pair.query * (m + 1) + places[0]] += logit != -INFINITY;
    }
    sweep.queued.clear();
  });
}

}  // namespace

const char* hk_tally(const hk_problem* p, const void* thresholds, int64_t m, int64_t* tallies) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Division division(*p, double(m));
    const int64_t size = p->u.count * (m + 1), parts = division.item_parts();
    std::fill_n(tallies, size, 0);
    std::vector<int64_t> others((parts - 1) * size);
    with_kind(*p, [&](auto kind) {
      division.run(*p, [&](Task task) {
        const int64_t part = task.part % parts;
        tally<T, decltype(kind)>(*p, task, (const T*)thresholds, m,
                                 part ? &others[(part - 1) * size] : tallies);
      });
    });
    for (int64_t part = 1; part < parts; ++part)
      for (int64_t n = 0; n < size; ++n) tallies[n] += others[(part - 1) * size + n];
  });
}
