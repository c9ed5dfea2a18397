// Threads, and errors on their way out of the library.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "../hypkern.h"

struct Span {
  int64_t begin, end;
  int64_t size() const { return end - begin; }
};

// Part `part` of [0, n) cut into `parts` pieces that start at multiples of `grain`.
inline Span piece(int64_t n, int64_t grain, int64_t part, int64_t parts) {
  const int64_t grains = (n + grain - 1) / grain;
  return {std::min(n, grains * part / parts * grain),
          std::min(n, grains * (part + 1) / parts * grain)};
}

// How many threads to use for `work`, if each should get at least `least`.
inline int64_t thread_count(int64_t threads, double work, double least) {
  return int64_t(std::max(1.0, std::min(double(threads), work / least)));
}

// The OpenMP runtime that torch uses. The library links none: each compiler would pick its own, and
// a second pool of threads would spin on the cores that the first one needs.
extern hk_openmp openmp;

// Runs body(part) for every part. Part i goes to thread i, whose cache torch's ops filled likewise.
template <class Body>
void for_each_part(int64_t parts, Body body) {
  if (parts == 1) return body(0);
  std::atomic<bool> exhausted{false};
  auto on_each_thread = [&] {
    // The team may be smaller than was asked for, as it is inside another parallel region.
    for (int64_t part = openmp.thread(), team = openmp.team_size(); part < parts; part += team) {
      try {
        body(part);
      } catch (const std::bad_alloc&) {
        exhausted = true;
      }
    }
  };
  const auto call = [](void* task) { (*(decltype(on_each_thread)*)task)(); };
  openmp.parallel(call, &on_each_thread, unsigned(parts), 0);
  if (exhausted) throw std::bad_alloc();
}

// Calls body(float()) or body(double()) for an entry point.
template <class Body>
const char* entry_point(bool is_double, Body body) {
  try {
    is_double ? body(double()) : body(float());
    return nullptr;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  }
}

// While it lives, subnormal results are 0. A softmax makes many, and they stall x86 cores.
class FlushSubnormals {
#ifdef __SSE2__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | 0x8000); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};
