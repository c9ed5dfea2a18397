// The ranks of several targets per query in one pass: each item finds its place among them.
#include "origin.h"

namespace {

constexpr int64_t SCANNED_UP_TO = 64;  // thresholds; more are searched

// For each of `count` logits, how many of the m ascending thresholds lie at or below it. The
// binary searches advance together and with no branch, so that none waits for its own loads.
template <class T>
void search(int64_t* places, const T* logits, int count, const T* thresholds, int64_t m) {
  std::fill_n(places, count, 0);
  for (; m > 1; m -= m / 2)
    for (int64_t n = 0, half = m / 2; n < count; ++n)
      places[n] += -int64_t(thresholds[places[n] + half] <= logits[n]) & half;
  for (int n = 0; n < count; ++n) places[n] += thresholds[places[n]] <= logits[n];
}

// The same for a whole number of vectors, by comparing them with every threshold.
template <class T>
void scan(T* places, const T* logits, int count, const T* thresholds, int64_t m) {
  using V = Lanes<T>;
  for (int n = 0; n < count; n += V::size) {
    const V logit = V::load(logits + n);
    V place{};
    for (int64_t k = 0; k < m; ++k)
      place = place + math::where(V::all(thresholds[k]) <= logit, V::all(1), V{});
    place.store(places + n);
  }
}

template <class T, class Kind>
void tally(const hk_problem& p, Task task, const T* thresholds, int64_t m, int64_t* tallies) {
  Sweep<T> sweep(p, task);
  Origin<T, Kind> origin(sweep);
  // Each exact logit lies between `least` and `most`. The first is NaN for a removed item.
  alignas(64) T least[TILE_ITEMS], most[TILE_ITEMS], scanned[TILE_ITEMS];
  int64_t places[TILE_ITEMS];
  sweep.run([&] {
    const int count = int(sweep.items.size()), width = sweep.width;
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i) {
      const T *own = thresholds + i * m, *products = sweep.dots_of(i);
      sweep.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
        using V = Vec<T, 2>;
        const auto u = sweep.template query_terms<V>(i);
        const V c = V::all(sweep.c), scale = V::all(sweep.scale);
        const V error = V::all(T(p.product_error));
        const auto keep = [&](int j, V logit, V bound) HK_LAMBDA {
          math::where(logit <= V::all(-INFINITY), V::all(NAN), logit - bound).store(least + j);
          (logit + bound).store(most + j);
        };
        if (origin.holds(i)) {
          for (int j = 0; j < width; j += V::size) keep(j, V::load(origin.logits() + j), V{});
          return;
        }
        for (int j = 0; j < width; j += V::size) {
          const auto v = sweep.template item_terms<V>(j);
          const V product = V::load(products + j), bias = V::load(sweep.bias + j);
          keep(j, variant.logit(product, u, v, c, scale, bias),
               variant.error_bound(product, u, v, c, scale, bias, error));
        }
      });
      const auto add = [&, row = tallies + i * (m + 1)](const auto* found) HK_LAMBDA {
        for (int64_t j = 0, all = m; j < count; ++j) {
          const auto place = int64_t(found[j]);
          if ((place == all) | (most[j] < own[std::min(place, all - 1)]))
            ++row[place];
          else
            sweep.queue(i, int(j), 1, sweep.bias);
        }
      };
      if (m <= SCANNED_UP_TO)
        scan(scanned, least, width, own, m), add(scanned);
      else
        search(places, least, count, own, m), add(places);
    }
    sweep.rescore();
    for (const Pair<T>& pair : sweep.queued) {
      const T logit = std::isnan(pair.value) ? INFINITY : pair.value;  // NaN reaches them all
      search(places, &logit, 1, thresholds + pair.query * m, m);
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
