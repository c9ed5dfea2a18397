// How a warp runs a generated row kernel: a team of lanes takes a row, four columns to a lane.
//
// A wide row has the whole warp, and narrow rows share one. A column's lane, and its place in a
// sum, depend on the row's width alone, so equal rows give equal bits wherever they lie.
#pragma once

#include "device.h"

constexpr int QUAD = 4;

template <class T>
struct alignas(sizeof(T) > 4 ? 16 : QUAD * sizeof(T)) Quad {
  T at[QUAD];
};

// A team has 2^team_bits lanes: the fewest that need no more than two quads each.
inline int team_bits(int64_t d) {
  int bits = 0;
  while ((1 << bits) < WARP && (2 * QUAD << bits) < d) ++bits;
  return bits;
}

struct Team {
  int size, count;   // lanes to a team, and teams to a warp
  int number, lane;  // this team's place in the warp, and this lane's in the team

  HK_INLINE explicit Team(int bits)
      : size(1 << bits),
        count(WARP >> bits),
        number(lane_number() >> bits),
        lane(lane_number() & (size - 1)) {}
};

// Up to four neighbouring columns of a row.
struct Columns {
  char* first;
  int64_t step;  // in bytes
  int dtype, count;

  template <class Stored>
  HK_INLINE bool are_one_vector() const {
    return count == QUAD && step == sizeof(Stored) && uintptr_t(first) % alignof(Quad<Stored>) == 0;
  }
  template <class T>
  HK_INLINE bool need_no_conversion() const {
    return dtype == (is_double<T> ? HK_FLOAT64 : HK_FLOAT32) && are_one_vector<T>();
  }
};

// Other dtypes and layouts are handled out of line: a copy in each pass would triple the build
// time.
template <class T>
HK_OUTLINE Quad<T> load_converted(Columns from) {
  Quad<T> found;
  with_dtype(from.dtype, [&](auto stored) HK_LAMBDA {
    using Stored = decltype(stored);
    Quad<Stored> raw = {};
    if (from.are_one_vector<Stored>()) {
      raw = *(const Quad<Stored>*)from.first;
    } else {
      HK_UNROLL for (int e = 0; e < QUAD; ++e) if (e < from.count) raw.at[e] =
          *(const Stored*)(from.first + e * from.step);
    }
    HK_UNROLL for (int e = 0; e < QUAD; ++e) found.at[e] = T(widen(raw.at[e]));
  });
  return found;
}

template <class T>
HK_OUTLINE void store_converted(Columns to, Quad<T> values) {
  with_dtype(to.dtype, [&](auto stored) HK_LAMBDA {
    using Stored = decltype(stored);
    Quad<Stored> raw;
    HK_UNROLL for (int e = 0; e < QUAD; ++e) raw.at[e] = narrow<Stored>(values.at[e]);
    if (to.are_one_vector<Stored>()) {
      *(Quad<Stored>*)to.first = raw;
    } else {
      HK_UNROLL for (int e = 0; e < QUAD; ++e) if (e < to.count) *
          (Stored*)(to.first + e * to.step) = raw.at[e];
    }
  });
}

template <class T>
HK_INLINE Quad<T> load_quad(Columns from) {
  return from.need_no_conversion<T>() ? *(const Quad<T>*)from.first : load_converted<T>(from);
}

template <class T>
HK_INLINE void store_quad(Columns to, Quad<T> values) {
  if (to.need_no_conversion<T>())
    *(Quad<T>*)to.first = values;
  else
    store_converted<T>(to, values);
}

// The passes over a team's rows. `Operands` derives from it, and says where everything lies:
//   scalar(i), result(i, value), load(i, column, count), store(i, column, count, values), writes().
// With `InStep`, lanes past the end of a row call `store` too, so that it may shuffle.
template <class T, class Operands, bool InStep = false>
struct Passes {
  using Scalar = T;

  Team team;
  int64_t d;

  HK_INLINE bool any(bool condition) const { return __any_sync(ALL_LANES, condition); }

  template <int Sums, class Body, class... Scalars>
  HK_INLINE void sum(T (&totals)[Sums], Body body, Scalars... given) {
    walk<Sums>(totals, body, given...);
    HK_KEEP_LOOP for (int offset = 1; offset < team.size; offset *= 2) {
      HK_UNROLL for (int i = 0; i < Sums; ++i) totals[i] +=
          __shfl_xor_sync(ALL_LANES, totals[i], offset);
    }
  }

  template <int Sums, class Body, class... Scalars>
  HK_INLINE void maximum(T (&totals)[Sums], Body body, Scalars... given) {
    walk<Sums, true>(totals, body, given...);
    HK_KEEP_LOOP for (int offset = 1; offset < team.size; offset *= 2) {
      HK_UNROLL for (int i = 0; i < Sums; ++i) totals[i] =
          larger(totals[i], __shfl_xor_sync(ALL_LANES, totals[i], offset));
    }
  }

  template <class Body, class... Scalars>
  HK_INLINE void write(Body body, Scalars... given) {
    if (operands().writes()) walk<0>(nullptr, body, given...);
  }

 private:
  static HK_INLINE T larger(T a, T b) { return a < b ? b : a; }
  HK_INLINE Operands& operands() { return static_cast<Operands&>(*this); }

  // A pass's body runs once for each column e of a quad. The first loads and the last stores.
  template <int Sums>
  struct At {
    Operands& operands;
    int64_t column;
    int count, e;
    Quad<T> in[HK_MAX_ROWS], out[HK_MAX_ROWS];
    T sums[Sums + 1];

    HK_INLINE At(Operands& given, int64_t first, int width)
        : operands(given), column(first), count(width) {}
    HK_INLINE T load(int i) {
      if (e == 0) in[i] = operands.load(i, column, count);
      return in[i].at[e];
    }
    HK_INLINE void store(int i, T value) {
      out[i].at[e] = value;
      if (e == QUAD - 1) operands.store(i, column, count, out[i]);
    }
    HK_INLINE void add(int i, T term) {
      sums[i] = e == 0 ? term : e < count ? sums[i] + term : sums[i];
    }
    HK_INLINE void keep_larger(int i, T term) {
      sums[i] = e == 0 ? term : e < count ? larger(sums[i], term) : sums[i];
    }
  };

  template <int Sums, bool Maxima = false, class Body, class... Scalars>
  HK_INLINE void walk(T* totals, Body body, Scalars... given) {
    const T scalars[] = {given..., T(0)};
    const int64_t start = QUAD * team.lane, end = InStep && Sums == 0 ? d + start : d;
    HK_KEEP_LOOP for (int64_t column = start; column < end; column += QUAD * team.size) {
      At<Sums> at(operands(), column, int(smaller(d - column, QUAD)));
      HK_UNROLL for (int e = 0; e < QUAD; ++e) at.e = e, body(at, scalars);
      if constexpr (Sums > 0) {
        HK_UNROLL for (int i = 0; i < Sums; ++i) totals[i] =
            Maxima ? larger(totals[i], at.sums[i]) : totals[i] + at.sums[i];
      }
    }
  }
};
