#pragma once

#include "kernels/product.h"

namespace runnel {

inline constexpr int kMaxTileVectors = 4;

// The register-level part of the product, for the active instruction set.
template <class T>
struct ProductTiles {
  int64_t lanes;
  int64_t max_vectors;                // In a panel's width.
  int64_t rows[kMaxTileVectors + 1];  // In a full tile, by the panel's vectors.
  // Computes rows [top, bottom) of the panel that starts at `left`. Meanwhile it fetches a panel's
  // worth of memory at `ahead` into the cache, unless that is null.
  void (*multiply)(const Product<T>& product, int64_t top, int64_t bottom, int64_t left,
                   const T* panel, const T* ahead);
  decltype(multiply) multiply_paired = nullptr;  // Null if panels cannot be paired.

  static const ProductTiles& Get();
};

}  // namespace runnel
