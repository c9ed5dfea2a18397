// The k best items of each query.
#include <numeric>

#include "best.h"
#include "filter.h"
#include "origin.h"
#include "candidates.h"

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

// One task's search. Each item that beats a query's k-th best so far gets its exact logit, and
// about k ln(N/k) items do. Where that would be the main cost, a first pass lists candidates.
template <class T, class Kind>
class Selection {
  using V = Lanes<T>;

 public:
  Selection(const hk_problem& p, Task task, int64_t k, Exclusions excluded, Best<T>& best)
      : sweep_(p, task),
        filter_(sweep_),
        origin_(sweep_),
        order_(task.items),
        k_(k),
        best_(best),
        candidates_(candidates_pay() ? task.queries : Span{}, k) {
    sweep_.exclusions = excluded;
    sweep_.use_quantised = std::is_same_v<T, float> && extras(p).quantised && !extras(p).v.needed &&
                           task.queries.size() <= QUANTISED_UP_TO &&
                           8 * expected_offers() < double(task.items.size());
  }

  void run() {
    if (candidates_pay()) list_candidates();
    const auto spare = int64_t(3 * expected_offers()) + 2 * TILE_ITEMS;
    for (int64_t n = 0; n < order_.tiles; ++n) {
      load_tile(n);
      sweep_.for_each_unfilled_block([&] { offer_block(n == 0); });
      // Rough products can cost more than they save, as among items that are nearly tied.
      if (rescored_ > spare + n * TILE_ITEMS / 16) sweep_.use_quantised = false;
    }
  }

 private:
  static constexpr int64_t CANDIDATES_FROM = 96;  // k
  static constexpr int64_t QUANTISED_UP_TO = 8;   // queries; more repay reading the table itself

  double expected_offers() const {
    const double items = double(sweep_.task.items.size());
    return double(sweep_.task.queries.size() * k_) * std::log(std::max(items / k_, 1.0));
  }

  // The second pass costs about one exact logit for each item.
  bool candidates_pay() const {
    return k_ >= CANDIDATES_FROM && sweep_.p.v.count <= UINT32_MAX &&
           expected_offers() > double(sweep_.task.items.size());
  }

  void load_tile(int64_t n) {
    sweep_.load_tile(order_.start(n), order_.start(n + 1));
    filter_.measure_tile();
  }

  void list_candidates() {
    const Span queries = sweep_.task.queries;
    for (int64_t i = queries.begin; i < queries.end; ++i)
      if (origin_.holds(i)) candidates_.drop(i);
    for (int64_t n = 0; n < order_.tiles; ++n) {
      load_tile(n);
      sweep_.for_each_block([&] {
        for (int64_t i = sweep_.queries.begin; i < sweep_.queries.end; ++i) {
          if (!candidates_.has(i)) continue;
          filter_.bound(i, candidates_.threshold(i), sweep_.bias_for(i, nullptr),
                        [&](int j, uint64_t lanes, const T* least, const T* most) {
                          candidates_.add(i, sweep_.items.begin + j, lanes, least, most);
                        });
          candidates_.make_room(i);
        }
      });
    }
    for (int64_t i = queries.begin; i < queries.end; ++i)
      if (candidates_.has(i)) candidates_.prune(i);
  }

  void offer_block(bool first_tile) {
    const Span items = sweep_.items;
    bool filled = false;
    for (int64_t i = sweep_.queries.begin; i < sweep_.queries.end; ++i) {
      if (origin_.holds(i)) {
        offer_known(i, origin_.logits());
      } else if (candidates_.has(i)) {
        candidates_.take(i, items, [&](int64_t item) {
          sweep_.queued.emplace_back(i, int(item - items.begin), sweep_.bias[item - items.begin]);
        });
      } else {
        const auto [logit, item] = best_.bar(i);
        if (logit != logit && item < items.begin) continue;  // only an earlier NaN beats a NaN
        if (!std::exchange(filled, true)) sweep_.fill_block();
        filter_.run(
            i, first_tile ? filter_.seed(i, k_ + sweep_.exclusions.among(i, items).size()) : logit);
      }
    }
    sweep_.rescore();
    rescored_ += sweep_.queued.size();
    for (const Pair<T>& pair : sweep_.queued) offer(pair.query, pair.value, pair.column);
    sweep_.queued.clear();
  }

  // Offers the logits that are known, and queues those that are NaN.
  void offer_known(int64_t i, const T* logits) {
    for (int j = 0; j < sweep_.width; j += V::size) {
      const auto [least, item] = best_.bar(i);
      const V logit = V::load(logits + j), bar = V::all(least);
      const bool wins_ties = sweep_.items.begin + j < item;
      for (auto lanes = (wins_ties ? bar <= logit : bar < logit).bits(); lanes; lanes &= lanes - 1)
        offer(i, logits[j + __builtin_ctzll(lanes)], j + __builtin_ctzll(lanes));
      sweep_.queue(i, j, (!(logit <= logit)).bits(), sweep_.bias);
    }
  }

  HK_INLINE void offer(int64_t i, T logit, int column) {
    const int64_t item = sweep_.items.begin + column;
    if (!sweep_.exclusions.among(i, {item, item + 1}).size()) best_.offer(i, logit, item);
  }

  Sweep<T> sweep_;
  Filter<T, Kind, false> filter_;
  Origin<T, Kind> origin_;
  const TileOrder order_;
  const int64_t k_;
  Best<T>& best_;
  Candidates<T> candidates_;
  int64_t rescored_ = 0;
};

// The queries go in equal shares, which bounds the memory of their candidates.
template <class T, class Kind>
void select(const hk_problem& p, Task task, int64_t k, Exclusions excluded, Best<T>& best) {
  const Span all = task.queries;
  const int64_t most = std::max<int64_t>(TILE_QUERIES, (1 << 19) / k);
  const int64_t shares = (all.size() + most - 1) / most;
  for (int64_t share = 0; share < shares; ++share) {
    const Span own = piece(all.size(), 1, share, shares);
    task.queries = {all.begin + own.begin, all.begin + own.end};
    Selection<T, Kind>(p, task, k, excluded, best).run();
  }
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
