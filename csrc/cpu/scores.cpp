// All logits, and their log-sum-exp.
#include "sweep.h"

namespace {

template <class T, class Kind>
void write_scores(const hk_problem& p, Task task, T* out) {
  Sweep<T> sweep(p, task);
  const auto row = [&](int64_t i) { return sweep.in_matrix(out, i); };
  sweep.saved_products = (T*)extras(p).products;
  sweep.template allow_separating<Kind>();
  sweep.run([&] {
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i) {
      // Rows of the result lie far apart, where the hardware does not look ahead.
      if (i + 2 < task.queries.end)
        for (int j = 0; j < sweep.width; j += 64 / sizeof(T)) __builtin_prefetch(row(i + 2) + j, 1);
      sweep.template logits<Kind>(i, sweep.bias, row(i));
    }
    sweep.rescore();
    for (const Pair<T>& pair : sweep.queued) row(pair.query)[pair.column] = pair.value;
    sweep.queued.clear();
  });
}

// Σ exp(logit) is sum · exp(top).
struct Running {
  double top = -INFINITY, sum = 0, total = 0;

  void raise(double to) {
    if (to > top) sum *= std::exp(top - to), top = to;
  }
};

template <class T>
void accumulate(Running& state, const T* logits, const T* biases, int width, bool total) {
  using V = Lanes<T>;
  V top = V::all(-INFINITY), sum{};
  for (int j = 0; j < width; j += V::size) top = math::max(top, V::load(logits + j));
  if ((V::all(T(state.top)) < top).bits()) state.raise(math::greatest(top));
  const V shift = V::all(std::isfinite(state.top) ? T(state.top) : 0);
  for (int j = 0; j < width; j += V::size)
    sum = sum + math::bounded_exp(V::load(logits + j) - shift);
  state.sum += sum_lanes(sum);
  if (!total) return;
  sum = V{};
  for (int j = 0; j < width; j += V::size)
    sum = sum + math::where(V::load(biases + j) <= V::all(-INFINITY), V{}, V::load(logits + j));
  state.total += sum_lanes(sum);
}

template <class T, class Kind>
void normalise(const hk_problem& p, Task task, const int64_t* skip, bool total, Running* states) {
  FlushSubnormals flush;
  Sweep<T> sweep(p, task);
  sweep.template allow_separating<Kind>();
  sweep.run([&] {
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i)
      sweep.template logits<Kind>(i, sweep.bias_for(i, skip), sweep.dots_of(i));
    sweep.queue_targets(skip);
    sweep.rescore();
    for (const Pair<T>& pair : sweep.queued)
      (pair.is_target ? ((T*)extras(p).targets)[pair.query]
                      : sweep.dots_of(pair.query)[pair.column]) = pair.value;
    sweep.queued.clear();
    for (int64_t i = sweep.queries.begin; i < sweep.queries.end; ++i)
      accumulate(states[i], sweep.dots_of(i), total ? sweep.bias_for(i, skip) : nullptr,
                 sweep.width, total);
  });
}

}  // namespace

const char* hk_scores(const hk_problem* p, void* out) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    with_kind(*p, [&](auto kind) {
      Division(*p).run(*p, [&](Task task) { write_scores<T, decltype(kind)>(*p, task, (T*)out); });
    });
  });
}

const char* hk_softmax(const hk_problem* p, const int64_t* skip, void* lse, void* total) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Division division(*p);
    const int64_t queries = p->u.count, parts = division.item_parts();
    std::vector<Running> states(parts * queries);
    with_kind(*p, [&](auto kind) {
      division.run(*p, [&](Task task) {
        normalise<T, decltype(kind)>(*p, task, skip, total, &states[task.part % parts * queries]);
      });
    });
    for (int64_t i = 0; i < queries; ++i) {
      Running& all = states[i];
      for (int64_t part = 1; part < parts; ++part) {
        Running& other = states[part * queries + i];
        all.raise(other.top), other.raise(all.top);
        all.sum += other.sum, all.total += other.total;
      }
      ((T*)lse)[i] = T(all.top == INFINITY ? all.top : all.top + std::log(all.sum));
      if (total) ((T*)total)[i] = T(all.total);
    }
  });
}
