#include "format/checkpoint.h"

#include "core/file.h"

namespace runnel {

std::unique_ptr<Checkpoint> Checkpoint::Open(const std::string& path) {
  if (PathExists(path + ".index") || MatchingPaths(path).empty()) return OpenV2(path);
  Require(!IsFolder(path), "'{}' is a folder; give the prefix of a checkpoint in it", path);
  return OpenV1(path);
}

const Checkpoint::Listing& Checkpoint::Find(const std::string& name) const {
  if (const auto found = listings_.find(name); found != listings_.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& entry : listings_) names.emplace_back(entry.first);
  Fail(Code::kNotFound, "the checkpoint '{}' has no tensor '{}'{}", path_, name,
       Suggestion(name, names));
}

Tensor Checkpoint::ReadPart(const std::string& key, const std::string& name, DType dtype,
                            const Shape& shape) const {
  Tensor part = ReadStored(key, name, dtype, shape);
  if (!part) Fail(Code::kDataLoss, "the checkpoint '{}' lacks a slice of '{}'", path_, name);
  if (part.dtype() != dtype || part.shape() != shape)
    Fail(Code::kDataLoss, "a slice of '{}' in the checkpoint '{}' is malformed", name, path_);
  return part;
}

Tensor Checkpoint::Read(const std::string& name, DType dtype,
                        std::string_view shape_and_slice) const {
  const auto& [stored_dtype, shape, slices] = Find(name);
  Require(stored_dtype == dtype, "expected '{}' in the checkpoint '{}' to be {}, but it is {}",
          name, path_, dtype, stored_dtype);
  if (IsHandle(dtype))
    Fail(Code::kUnimplemented, "Runnel cannot restore '{}', of type {}", name, dtype);
  if (!shape.known())
    Fail(Code::kDataLoss, "'{}' in the checkpoint '{}' has no shape", name, path_);
  const Extents whole = {Ints(shape.rank()), shape.ToInts()};
  Extents wanted = whole;
  if (!shape_and_slice.empty()) {
    const auto [expected, slice] = ParseShapeAndSlice(shape_and_slice);
    Require(expected == shape, "expected '{}' in the checkpoint '{}' to have the shape {}, not {}",
            name, path_, expected, shape);
    wanted = Resolve(slice, shape, Code::kInvalidArgument, name);
  }
  std::vector<std::pair<std::string, Extents>> parts;
  if (slices.empty()) parts.emplace_back(name, whole);
  int64_t stored = slices.empty() ? shape.count() : 0;
  for (const TensorSlice& slice : slices) {
    const Extents box = Resolve(slice, shape, Code::kDataLoss, name);
    if (!Overlap(box, wanted)) continue;
    parts.emplace_back(slice.Key(name), box);
    stored = AddDims(stored, Shape(box.length).count());
  }
  Tensor result;
  int64_t covered = 0;
  for (const auto& [key, box] : parts) {
    if (stored < Shape(wanted.length).count()) break;
    Tensor part = ReadPart(key, name, dtype, box.length);
    if (box == wanted) return part;
    // Zeros, so that slices which overlap and leave a gap cannot expose old memory.
    if (!result) result = Tensor::Zeros(dtype, wanted.length);
    covered += CopyOverlap(part, box, result, wanted);
  }
  Require(covered == Shape(wanted.length).count(),
          "the slices of '{}' in the checkpoint '{}' do not hold all that was asked for", name,
          path_);
  return result ? result : Tensor(dtype, wanted.length);
}

std::pair<Shape, TensorSlice> SavedTensor::Place() const {
  if (IsHandle(value.dtype()))
    Fail(Code::kUnimplemented, "Runnel cannot save '{}', of type {}", name, value.dtype());
  if (shape_and_slice.empty()) return {value.shape(), TensorSlice::Whole(value.rank())};
  const auto [shape, slice] = ParseShapeAndSlice(shape_and_slice);
  Require(Shape(Resolve(slice, shape, Code::kInvalidArgument, name).length) == value.shape(),
          "'{}' has the shape {}, which is not that of the slice '{}'", name, value.shape(),
          shape_and_slice);
  return {shape, slice};
}

}  // namespace runnel
