// Weighted sums of a table's rows over the edges of a graph, each in the order of its edges.
#include <numeric>
#include <vector>

#include "parallel.h"
#include "storage.h"

namespace {

struct Term {
  const double* row;
  double weight;
};

constexpr int AHEAD = 8;  // terms

// Columns `first` to `first + width` of one sum, in registers. `terms` reach AHEAD beyond `span`.
template <int Vectors>
HK_INLINE void add_terms(double* out, const Term* terms, Span span, int64_t first, int64_t width) {
  using V = Vec<double, Vectors>;
  V sum{};
  for (int64_t n = span.begin; n < span.end; ++n) {
    for (int at = 0; at < V::size; at += 8) __builtin_prefetch(terms[n + AHEAD].row + first + at);
    sum = sum + V::all(terms[n].weight) * V::load(terms[n].row + first, width);
  }
  sum.store(out + first, width);
}

}  // namespace

const char* hk_sum_over_edges(const hk_edges* edges) {
  return entry_point(true, [p = *edges](auto) {
    // A counting sort by target, after which row i has the terms from starts[i] to starts[i + 1].
    std::vector<int64_t> starts(p.size + 2);
    for (int64_t e = 0; e < p.count; ++e) ++starts[p.target[e] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const Scratch<Term> terms(p.count + AHEAD);
    for (int64_t e = 0; e < p.count; ++e)
      terms[starts[p.target[e] + 1]++] = {p.table + p.source[e] * p.d, p.weights[e]};
    std::fill_n(terms + p.count, AHEAD, Term{p.table, 0});

    const int64_t parts = thread_count(p.queue, double(p.count + p.size) * (p.d + 16), 1 << 17);
    for_each_part(parts, [&](int64_t part) {
      // Parts have equal numbers of edges, as degrees may be very uneven.
      const auto row_at = [&](int64_t boundary) -> int64_t {
        if (boundary == parts) return p.size;
        const auto first = starts.begin();
        return std::lower_bound(first, first + p.size, p.count * boundary / parts) - first;
      };
      constexpr int64_t WIDE = 4 * LANES<double>;
      for (int64_t i = row_at(part), end = row_at(part + 1); i < end; ++i) {
        const Span span{starts[i], starts[i + 1]};
        int64_t k = 0;
        for (; k + WIDE <= p.d; k += WIDE) add_terms<4>(p.out + i * p.d, terms, span, k, WIDE);
        for (; k < p.d; k += WIDE / 2) add_terms<2>(p.out + i * p.d, terms, span, k, p.d - k);
      }
    });
  });
}
