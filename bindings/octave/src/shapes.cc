#include "shapes.h"

#include <algorithm>
#include <cmath>

namespace runnel_octave {

octave_value FromPartialDims(const PartialDims& dims) {
  if (!dims) return std::nan("");
  RowVector row(dims->size());
  std::copy(dims->begin(), dims->end(), row.fortran_vec());
  return row;
}

PartialDims ToPartialDims(const octave_value& value, const std::string& what) {
  if (value.isfloat() && value.numel() == 1 && std::isnan(value.double_value())) return {};
  return Integers(value, what);
}

dim_vector SizeOf(const Dims& dims) {
  if (dims.size() < 2) return {1, dims.empty() ? 1 : dims[0]};
  dim_vector size = dim_vector::alloc(dims.size());
  for (int i = 0; i < size.ndims(); ++i) size(i) = dims[i];
  return size;
}

Dims DimsOf(const dim_vector& size) {
  if (size.ndims() == 2 && size(0) == 1) return size(1) == 1 ? Dims{} : Dims{size(1)};
  Dims dims;
  for (int i = 0; i < size.ndims(); ++i) dims.push_back(size(i));
  return dims;
}

Dims Fit(const Dims& dims, const PartialDims& wanted) {
  if (!wanted) return dims;
  if (wanted->size() == 1 && dims == Dims{0, 0}) return {0};  // [] and {} are any empty list.

  Dims core = dims;
  while (!core.empty() && core.back() == 1) core.pop_back();
  const auto ones =
      std::find_if(core.begin(), core.end(), [](int64_t dim) { return dim != 1; }) - core.begin();
  core.erase(core.begin(), core.begin() + ones);
  if (core.size() > wanted->size()) return dims;
  const int64_t spare = wanted->size() - core.size();

  const auto placed = [&](int64_t leading) {
    Dims result(wanted->size(), 1);
    std::copy(core.begin(), core.end(), result.begin() + leading);
    return result;
  };
  const auto fits = [&](const Dims& candidate) {
    return std::equal(candidate.begin(), candidate.end(), wanted->begin(),
                      [](int64_t dim, int64_t want) { return want < 0 || dim == want; });
  };
  // First choice: each axis stays where Octave has it.
  Dims plain = placed(std::min<int64_t>(dims.size() == 1 ? 1 : ones, spare));
  if (fits(plain)) return plain;
  for (int64_t leading = 0; leading <= spare; ++leading)
    if (fits(placed(leading))) return placed(leading);
  return plain;
}

bool OrderDiffers(const Dims& dims) {
  return std::count_if(dims.begin(), dims.end(), [](int64_t dim) { return dim > 1; }) > 1;
}

}  // namespace runnel_octave
