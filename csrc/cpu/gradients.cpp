// The gradients of Σ weight · logit for both sides in one sweep: three products a tile.
#include "sweep.h"

namespace {

// What one task adds up for its rows of one side.
template <class T>
struct SideSums {
  T* rows;                // [n, d], or null
  T* fields[FIELDS + 1];  // [n] each, or null: the radial fields, then the bias

  // Points into contiguous gradients for all groups.
  static SideSums of(void* rows, void* radial, void* bias, const hk_problem& p, int64_t n,
                     int64_t group) {
    SideSums sums{rows ? (T*)rows + group * n * p.d : nullptr, {}};
    for (int field = 0; radial && field < FIELDS; ++field)
      sums.fields[field] = (T*)radial + (field * p.groups + group) * n;
    sums.fields[FIELDS] = bias ? (T*)bias + group * n : nullptr;
    return sums;
  }

  // The same outputs, in scratch memory.
  SideSums moved_to(T* scratch, int64_t n, int64_t d) const {
    SideSums sums{rows ? scratch + (FIELDS + 1) * n : nullptr, {}};
    for (int field = 0; field <= FIELDS; ++field)
      sums.fields[field] = fields[field] ? scratch + field * n : nullptr;
    return sums;
  }

  void add(const SideSums& other, int64_t n, int64_t d) {
    for (int64_t i = 0; rows && i < n * d; ++i) rows[i] += other.rows[i];
    for (int field = 0; field <= FIELDS; ++field)
      for (int64_t i = 0; fields[field] && i < n; ++i) fields[field][i] += other.fields[field][i];
  }
};

struct Parameters {
  double c = 0, scale = 0;
};

template <class T>
void copy_rows(T* to, Output<T> from, int64_t count, int64_t d) {
  for (int64_t i = 0; i < count; ++i)
    for (int64_t k = 0; k < d; k += LANES<T>)
      Vec<T>::load(from[i] + k).store(to + i * d + k, d - k);
}

template <class T>
class PullBack {
  using V = Lanes<T>;
  using Out = Rescore::scalar_out;

 public:
  PullBack(const hk_problem& p, Task task, const hk_weights& weights, const hk_gradients& wanted)
      : sweep_(p, task, wanted.c),
        weights_(weights),
        wanted_(wanted),
        padded_(round_up(p.d, LANES<T>)),
        u_rows_(Scratch<T>::zeros(wanted.u ? task.queries.size() * padded_ : 0)),
        v_rows_(wanted.v ? sweep_.most_items * padded_ : 0),
        pair_rows_(2 * Block<T>::ROWS * p.d + 1),
        u_fields_(task.queries.size() * FIELDS) {
    sweep_.known_products = (T*)extras(p).products;
  }

  template <class Kind>
  void run(SideSums<T> u, SideSums<T> v, Parameters& parameters) {
    FlushSubnormals flush;
    const Task task = sweep_.task;
    const int64_t d = sweep_.p.d;
    sweep_.template allow_separating<Kind>();
    for (int64_t first = task.items.begin; first < task.items.end; first += TILE_ITEMS) {
      sweep_.load_tile(first, first + TILE_ITEMS);
      const int64_t count = sweep_.items.size();
      memset(v_fields_, 0, sizeof v_fields_);
      sweep_.for_each_block([&] {
        for (int64_t i = sweep_.queries.begin; i < sweep_.queries.end; ++i) query<Kind>(i);
        sweep_.separated ? differences() : products();
        close_pairs();
      });
      for (int64_t j = 0; tile_has_points_ && j < count; ++j)
        v_fields_[FACTOR][j] += sweep_.v_points.pull_back(
            j, v_points_ + j * padded_, wanted_.v ? v_rows_ + j * padded_ : nullptr);
      tile_has_points_ = false;
      if (v.rows) copy_rows(v.rows + first * d, {v_rows_, padded_}, count, d);
      for (int field = 0; field <= FIELDS; ++field)
        if (v.fields[field]) std::copy_n(v_fields_[field], count, v.fields[field] + first);
    }
    for (int64_t n = 0, i = task.queries.begin; u_points_ && i < task.queries.end; ++n, ++i)
      u_field(i, FACTOR) +=
          sweep_.u_points.pull_back(n, u_points_ + n * padded_, wanted_.u ? u_row(i) : nullptr);
    if (u.rows)
      copy_rows(u.rows + task.queries.begin * d, {u_rows_, padded_}, task.queries.size(), d);
    for (int field = 0; field < FIELDS && u.fields[0]; ++field)
      for (int64_t i = task.queries.begin; i < task.queries.end; ++i)
        u.fields[field][i] = T(u_field(i, field));
    parameters = parameters_;
  }

 private:
  double& u_field(int64_t i, int field) {
    return u_fields_[(i - sweep_.task.queries.begin) * FIELDS + field];
  }
  T* u_row(int64_t i) const { return u_rows_ + (i - sweep_.task.queries.begin) * padded_; }

  const T* dense_row(int64_t i) const {
    const int64_t* stride = weights_.stride;
    return (const T*)weights_.dense + sweep_.task.group * stride[0] + i * stride[1] +
           sweep_.items.begin * stride[2];
  }

  // The softmax weights of query i, as a function of the logits and biases.
  template <class S>
  HK_INLINE auto softmax_of(int64_t i) const {
    const S lse = S::all(((const T*)weights_.lse)[i]),
            factor = S::all(((const T*)weights_.factor)[i]);
    const S uniform = S::all(weights_.uniform ? ((const T*)weights_.uniform)[i] : 0);
    return [=](S logit, S bias) HK_LAMBDA {
      return math::where(bias <= S::all(-INFINITY), S{},
                         factor * math::bounded_exp(logit - lse) + uniform);
    };
  }

  // Replaces the query's dot products by their gradients, and adds up those of the scalars. It
  // takes three loops, as one would be a chain too long for the core to overlap with the next.
  template <class Kind>
  void query(int64_t i) {
    const T* biases = sweep_.bias_for(i, weights_.skip);
    sweep_.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      using Variant = decltype(variant);
      static_assert(Variant::KEPT <= 8);
      const size_t earlier = sweep_.queued.size();
      sweep_.template for_logits<Kind>(variant, i, biases, [&](int j, V logit, V* kept) HK_LAMBDA {
        logit.store(row_weights_ + j);
        HK_UNROLL for (int n = 0; n < Variant::KEPT; ++n) kept[n].store(kept_[n] + j);
      });
      weigh(i, biases);
      for (size_t n = earlier; n < sweep_.queued.size(); ++n)
        row_weights_[sweep_.queued[n].column] = 0;
      constexpr int fields = FIELDS - std::is_same_v<Variant, typename Kind::fast>;  // no excess
      if (wanted_.c || wanted_.scale)
        distribute<Variant, fields, true>(i);
      else
        distribute<Variant, fields, false>(i);
    });
  }

  // Replaces the query's logits by their weights.
  void weigh(int64_t i, const T* biases) {
    const int count = int(sweep_.items.size()), width = sweep_.width;
    if (!weights_.dense) {
      const auto softmax = softmax_of<V>(i);
      for (int j = 0; j < width; j += V::size)
        softmax(V::load(row_weights_ + j), V::load(biases + j)).store(row_weights_ + j);
    } else if (weights_.stride[2] == 1 && count == width) {
      const T* given = dense_row(i);
      for (int j = 0; j < width; j += V::size) V::load(given + j).store(row_weights_ + j);
      for (int j = 0; j < width; j += 64 / sizeof(T))
        __builtin_prefetch(given + 2 * weights_.stride[1] + j);
    } else {
      read_row(row_weights_, dense_row(i), DTYPE<T>, weights_.stride[2], count);
      std::fill(row_weights_ + count, row_weights_ + width, T(0));
    }
  }

  template <class Variant, int Fields, bool WithParameters>
  void distribute(int64_t i) {
    using S = Vec<T>;
    const auto own = sweep_.template query<S>(i);
    const S c = S::all(sweep_.c), scale = S::all(sweep_.scale);
    T* products = sweep_.dots_of(i);
    S sums[FIELDS] = {}, c_sum{}, scale_sum{};
    const bool separated = sweep_.separated;
    const auto of_constants = separated ? unused_ : v_fields_;
    for (int j = 0, end = sweep_.width; j < end; j += S::size) {
      S kept[Variant::KEPT + 1];
      HK_UNROLL for (int n = 0; n < Variant::KEPT; ++n) kept[n] = S::load(kept_[n] + j);
      const auto found =
          Variant::logit_backward(S::load(products + j), own, sweep_.template item<S>(j), c, scale,
                                  S{}, S::load(row_weights_ + j), kept);
      found.product.store(products + j);
      for_fields(found.u, [&](int f, S term) HK_LAMBDA { sums[f] = sums[f] + term; });
      for_fields(found.v, [&](int f, S term) HK_LAMBDA {
        if (f < Fields) term.add_to((f <= NORM2 ? of_constants : v_fields_)[f] + j);
      });
      found.bias.add_to(v_fields_[FIELDS] + j);
      c_sum = c_sum + found.c, scale_sum = scale_sum + found.scale;
    }
    HK_UNROLL for (int field = 0; field < Fields; ++field) if (field > NORM2 || !separated)
        u_field(i, field) += sum_lanes(sums[field]);
    if (WithParameters)
      parameters_.c += sum_lanes(c_sum), parameters_.scale += sum_lanes(scale_sum);
  }

  void products() {
    const Output<T> dots = sweep_.dots;
    const int64_t queries = sweep_.queries.size(), items = sweep_.items.size();
    const bool later = sweep_.queries.begin > sweep_.task.queries.begin;
    if (wanted_.u)
      multiply<T>({u_row(sweep_.queries.begin), padded_}, {dots.data, dots.stride, 1}, sweep_.v,
                  queries, items, padded_, true);
    if (wanted_.v)
      multiply<T>({v_rows_, padded_}, {dots.data, 1, dots.stride}, sweep_.u(), items, queries,
                  padded_, later);
  }

  // In place of `products` for a separated block: adds up half the gradients of the points. They
  // pass on to the factors too, so the curvature needs them even where the rows do not.
  void differences() {
    const Output<T> dots = sweep_.dots;
    const int64_t queries = sweep_.queries.size(), items = sweep_.items.size();
    const int64_t earlier = sweep_.queries.begin - sweep_.task.queries.begin;
    const Matrix<T> x = sweep_.of_block(sweep_.u_points.matrix()), y = sweep_.v_points.matrix();
    if (wanted_.u || wanted_.u_radial) {
      if (!u_points_) u_points_ = Scratch<T>::zeros(sweep_.task.queries.size() * padded_ + 1);
      weigh_differences<T>({u_points_ + earlier * padded_, padded_}, {dots.data, dots.stride, 1}, x,
                           y, queries, items, padded_, true);
    }
    if (wanted_.v || wanted_.v_radial) {
      if (!v_points_) v_points_ = Scratch<T>(sweep_.most_items * padded_ + 1);
      weigh_differences<T>({v_points_, padded_}, {dots.data, 1, dots.stride}, y, x, items, queries,
                           padded_, std::exchange(tile_has_points_, true));
    }
    if (wanted_.v && !earlier) std::fill_n((T*)v_rows_, items * padded_, T(0));
  }

  void close_pairs() {
    if (!weights_.dense) sweep_.rescore();
    sweep_.queue_targets(weights_.skip);
    const int64_t d = sweep_.p.d;
    const auto before = [&](Block<T>& block, int lane, Pair<T>& pair) {
      block.scalars[Rescore::scalar_in::grad_result0][lane] =
          pair.is_target ? ((const T*)extras(sweep_.p).targets)[pair.query]
          : weights_.dense
              ? dense_row(pair.query)[pair.column * weights_.stride[2]]
              : softmax_of<Vec<T>>(pair.query)(Vec<T>::all(pair.value), Vec<T>::all(pair.bias))
                    .r[0][0];
      block.out[0][lane] = pair_rows_ + 2 * lane * d, block.out[1][lane] = block.out[0][lane] + d;
    };
    const auto add_row = [&](T* to, const T* from) {
      for (int64_t k = 0; k < d; k += LANES<T>) Vec<T>::load(from + k, d - k).add_to(to + k);
    };
    sweep_.for_queued(
        sweep_.p.rescore_backward, before, [&](Block<T>& block, int lane, Pair<T>& pair) {
          if (wanted_.u) add_row(u_row(pair.query), block.out[0][lane]);
          if (wanted_.v) add_row(v_rows_ + pair.column * padded_, block.out[1][lane]);
          for (int field = 0; field < FIELDS; ++field) {
            u_field(pair.query, field) += block.results[Out::grad_u_factor + field][lane];
            v_fields_[field][pair.column] += block.results[Out::grad_v_factor + field][lane];
          }
          v_fields_[FIELDS][pair.column] += block.results[Out::grad_bias][lane];
          parameters_.c += block.results[Out::grad_c][lane];
          parameters_.scale += block.results[Out::grad_scale][lane];
        });
    sweep_.queued.clear();
  }

  Sweep<T> sweep_;
  const hk_weights& weights_;
  const hk_gradients& wanted_;
  const int64_t padded_;
  Scratch<T> u_rows_, v_rows_, pair_rows_, u_points_, v_points_;
  bool tile_has_points_ = false;  // whether `v_points_` holds anything
  std::vector<double> u_fields_;
  alignas(64) T v_fields_[FIELDS + 1][TILE_ITEMS], row_weights_[TILE_ITEMS], kept_[8][TILE_ITEMS];
  alignas(
      64) T unused_[NORM2 + 1][TILE_ITEMS] = {};  // the gradients of a separated block's constants
  Parameters parameters_;
};

template <class T>
void pull_back(const hk_problem& p, const hk_weights& weights, const hk_gradients& out) {
  const Division division(p);
  // The side that is not split gets a sum from each task. All but the first wait in scratch memory.
  const int64_t shared = division.by_items ? p.u.count : p.v.count,
                size = shared * (p.d + FIELDS + 1);
  const Scratch<T> scratch((division.parts - 1) * size);
  std::vector<Parameters> parameters(p.groups * division.parts);
  const auto u_of = [&](int64_t group) {
    return SideSums<T>::of(out.u, out.u_radial, nullptr, p, p.u.count, group);
  };
  const auto v_of = [&](int64_t group) {
    return SideSums<T>::of(out.v, out.v_radial, out.bias, p, p.v.count, group);
  };
  const auto waiting = [&](const SideSums<T>& sums, int64_t part) {
    return part ? sums.moved_to(scratch + (part - 1) * size, shared, p.d) : sums;
  };
  const auto body = [&](Task task) {
    const auto u = waiting(u_of(task.group), division.by_items ? task.part : 0);
    const auto v = waiting(v_of(task.group), division.by_items ? 0 : task.part);
    PullBack<T> pull(p, task, weights, out);
    with_kind(p, [&](auto kind) {
      pull.template run<decltype(kind)>(u, v, parameters[task.group * division.parts + task.part]);
    });
  };
  division.run(p, body, [&](int64_t group) {
    auto sums = division.by_items ? u_of(group) : v_of(group);
    for (int64_t part = 1; part < division.parts; ++part)
      sums.add(waiting(sums, part), shared, p.d);
  });
  Parameters all;
  for (const Parameters& each : parameters) all.c += each.c, all.scale += each.scale;
  if (out.c) *(T*)out.c = T(all.c);
  if (out.scale) *(T*)out.scale = T(all.scale);
}

}  // namespace

const char* hk_backward(const hk_problem* p, const hk_weights* weights, const hk_gradients* out) {
  return entry_point(p->is_double,
                     [&](auto real) { pull_back<decltype(real)>(*p, *weights, *out); });
}
