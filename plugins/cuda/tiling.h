#pragma once

#include "cuda/context.h"

namespace runnel::cuda {

// How the clusters, blocks and warps of kernels/product.cuh divide a product.
struct Tiling {
  struct Work {
    int64_t batch, rows, columns, depth;
    int element_size;
    bool tensor_cores;
    bool left_depth_is_inner, right_depth_is_inner;
    // For a convolution, how often a pixel is looked up in each 16 bytes of the left operand; else
    // 0.
    int lookups;
  };

  // The one that is expected to be fastest.
  static Tiling Choose(const Work& work, const Card& card);

  Tiling(const Work& work, const Card& card, int rows, int columns, int parts);

  int threads() const { return 32 * layers * warp_rows * warp_columns; }

  int rows, columns;  // Of a tile,
  int parts;          // whose depth so many blocks divide,
  int step;           // and take this much of at a time.
  int64_t steps, blocks;
  int layers, warp_rows = 1,
              warp_columns = 1;  // The warps along the depth, the rows and the columns.
  int stages, shared_bytes;
};

}  // namespace runnel::cuda
