// The 8-bit copy of a table, as hypkern/backends/native/quantised.py lays it out.
#pragma once

#include "parallel.h"
#include "storage.h"

// A range of items starts at a multiple of BLOCK, and is read up to the next one.
class Quantised {
 public:
  static constexpr int BLOCK = 64;

  Quantised(const void* data, int64_t d)
      : d_(d),
        centre_((const float*)data),
        blocks_((const int8_t*)data + (data ? round_up(4 * d, BLOCK) : 0)) {}

  // The most that the items' products can be off, relative to ‖u‖‖v‖.
  float error(Span items) const;

  // Writes the items' products with u, and fetches the `upcoming` items meanwhile.
  void multiply(float* out, const float* u, Span items, Span upcoming) const;

 private:
  const int8_t* block(int64_t item) const { return blocks_ + item * (d_ + 8); }
  const float* steps(int64_t item) const { return (const float*)(block(item) + d_ * BLOCK); }

  int64_t d_;
  const float* centre_;
  const int8_t* blocks_;
};
