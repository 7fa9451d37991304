#include "format/checkpoint.h"

#include <charconv>
#include <filesystem>

#include "format/crc32c.h"
#include "format/sorted_table.h"
#include "format/tensor_proto.h"
#include "format/wire.h"
#include "kernels/strided_copy.h"

namespace runnel {
namespace {

struct BundleHeader : Message {
  int32_t num_shards = 0;
  int32_t big_endian = 0;

  static void Fields(auto& m, auto&& field) {
    field(1, "num_shards", m.num_shards);
    field(2, "endianness", m.big_endian);
  }
};

struct SliceProto : Message {
  struct Extent : Message {
    int64_t start = 0;
    std::optional<int64_t> length;

    static void Fields(auto& m, auto&& field) {
      field(1, "start", m.start);
      field(2, "length", m.length);
    }
  };

  std::vector<Extent> extent;

  static void Fields(auto& m, auto&& field) { field(1, "extent", m.extent); }
};

// An order-preserving signed number: as many leading ones as it has bytes, then the value; all
// inverted for a negative number.
void AppendOrdered(int64_t value, std::string& key) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int length = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  const __uint128_t ones = ((__uint128_t{1} << length) - 1) << (7 * length);
  const __uint128_t bits = static_cast<__uint128_t>(__int128_t{value}) ^ ones;
  for (int i = length - 1; i >= 0; --i) key += static_cast<char>(bits >> (8 * i));
}

// The key under which one slice of a tensor is stored.
std::string SliceKey(const std::string& name, const TensorSlice& slice) {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
  key += slice.start.empty() ? std::string{'\0'}
                             : std::string{'\1', static_cast<char>(slice.start.size())};
  for (size_t axis = 0; axis < slice.start.size(); ++axis) {
    AppendOrdered(slice.start[axis], key);
    AppendOrdered(slice.length[axis], key);
  }
  return key;
}

// The same box with whole axes spelled out. Throws `code` if it is not within `shape`.
TensorSlice Resolve(TensorSlice slice, const Shape& shape, Code code, const std::string& name) {
  bool fits = std::ssize(slice.start) == shape.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    if (slice.length[axis] == -1) slice.length[axis] = shape[axis];
    fits = slice.start[axis] >= 0 && slice.length[axis] >= 0 &&
           slice.length[axis] <= shape[axis] - slice.start[axis];
  }
  if (!fits) Fail(code, "a slice of '{}' is outside its shape {}", name, shape);
  return slice;
}

// "10 4 0,5:-" gives the shape [10,4] and the box of rows 0 to 5.
std::pair<Shape, TensorSlice> ParseShapeAndSlice(std::string_view spec) {
  const char* at = spec.data();
  const char* const end = at + spec.size();
  const auto accept = [&](char c) {
    const bool found = at != end && *at == c;
    at += found;
    return found;
  };
  const auto number = [&] {
    int64_t value = 0;
    const auto [next, error] = std::from_chars(at, end, value);
    Require(error == std::errc() && value >= 0, "'{}' is not a shape and a slice", spec);
    at = next;
    return value;
  };
  Shape shape;
  while (std::find(at, end, ' ') != end) {
    shape.Append(number());
    while (accept(' ')) {
    }
  }
  TensorSlice slice;
  do {
    const bool whole = accept('-');
    slice.start.push_back(whole ? 0 : number());
    slice.length.push_back(!whole && accept(',') ? number() : -1);
  } while (accept(':'));
  Require(at == end, "'{}' is not a shape and a slice", spec);
  return {shape, slice};
}

// Copies the part of `from` that lies within `to`. Returns its number of elements.
int64_t CopyOverlap(const Tensor& from, const TensorSlice& from_box, const Tensor& to,
                    const TensorSlice& to_box) {
  StridedView source = StridedView::Dense(from.shape());
  StridedView target = StridedView::Dense(to.shape());
  for (int axis = 0; axis < from.rank(); ++axis) {
    const int64_t first = std::max(from_box.start[axis], to_box.start[axis]);
    const int64_t last = std::min(from_box.start[axis] + from_box.length[axis],
                                  to_box.start[axis] + to_box.length[axis]);
    if (last <= first) return 0;
    source.Narrow(axis, first - from_box.start[axis], last - first);
    target.Narrow(axis, first - to_box.start[axis], last - first);
  }
  StridedCopy(from.dtype(), source, target).Run(from.data(), to.data());
  return source.count();
}

// Lengths as varints, a checksum of them, then the bytes. Returns the CRC that the index holds,
// which counts each length as a fixed-width number.
std::optional<uint32_t> DecodeStrings(std::string_view bytes, const Tensor& tensor) {
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  std::vector<uint64_t> lengths(tensor.count());
  uint32_t crc = 0;
  for (uint64_t& length : lengths) {
    try {
      length = protozero::decode_varint(&at, end);
    } catch (const protozero::exception&) {
      return std::nullopt;
    }
    crc = Crc32c({reinterpret_cast<const char*>(&length), length > UINT32_MAX ? 8U : 4U}, crc);
  }
  if (end - at < 4) return std::nullopt;
  crc = Crc32c({at, end}, crc);
  at += 4;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (std::cmp_greater(lengths[i], end - at)) return std::nullopt;
    tensor.data<TString>()[i] = std::string_view(at, lengths[i]);
    at += lengths[i];
  }
  return crc;
}

}  // namespace

struct Checkpoint::Entry : Message {
  DType dtype = DType::kInvalid;
  TensorShapeProto shape;
  int32_t shard_id = 0;
  int64_t offset = 0;
  int64_t size = 0;
  Fixed32 crc32c;
  std::vector<SliceProto> slices;  // If there are any, each has an entry of its own with the data.

  static void Fields(auto& m, auto&& field) {
    field(1, "dtype", m.dtype);
    field(2, "shape", m.shape);
    field(3, "shard_id", m.shard_id);
    field(4, "offset", m.offset);
    field(5, "size", m.size);
    field(6, "crc32c", m.crc32c);
    field(7, "slices", m.slices);
  }
};

Checkpoint::Checkpoint(std::string prefix) : prefix_(std::move(prefix)) {
  std::error_code ignored;
  if (!std::filesystem::exists(prefix_ + ".index", ignored) &&
      std::filesystem::is_regular_file(prefix_, ignored)) {
    Fail(Code::kUnimplemented,
         "'{}' has no .index file beside it. Give the prefix of a V2 "
         "checkpoint; Runnel does not read V1 checkpoints",
         prefix_);
  }
  const File index(prefix_ + ".index");
  const std::string what = fmt::format("'{}'", index.path());
  ReadSortedTable(index, [&](std::string_view key, std::string_view value) {
    if (key.empty()) {
      const auto header = ParseWire<BundleHeader>(value, Code::kDataLoss, what);
      if (header.big_endian) Fail(Code::kUnimplemented, "{} is big-endian", what);
      shard_count_ = header.num_shards;
    } else {
      auto entry = std::make_unique<Entry>(ParseWire<Entry>(value, Code::kDataLoss, what));
      bytes_ += std::clamp<int64_t>(entry->size, 0, INT32_MAX);
      entries_[std::string(key)] = std::move(entry);
    }
  });
}

Checkpoint::~Checkpoint() = default;

const Checkpoint::Entry& Checkpoint::Find(const std::string& key, const std::string& name) const {
  if (const auto found = entries_.find(key); found != entries_.end()) return *found->second;
  if (key != name)
    Fail(Code::kDataLoss, "the checkpoint '{}' lacks a slice of '{}'", prefix_, name);
  std::vector<std::string_view> names;
  for (const auto& entry : entries_) {
    if (entry.first[0] != '\0') names.emplace_back(entry.first);
  }
  Fail(Code::kNotFound, "the checkpoint '{}' has no tensor '{}'{}", prefix_, name,
       Suggestion(name, names));
}

const File& Checkpoint::Shard(int32_t index) const {
  const std::lock_guard lock(mutex_);
  const std::string path = fmt::format("{}.data-{:05}-of-{:05}", prefix_, index, shard_count_);
  return shards_.try_emplace(index, path).first->second;
}

Tensor Checkpoint::ReadEntry(const Entry& entry, const std::string& name) const {
  const Shape shape = ToShape(entry.shape);
  if (IsHandle(entry.dtype)) {
    Fail(Code::kUnimplemented, "Runnel cannot restore '{}', of type {}", name, entry.dtype);
  }
  const File& file = Shard(entry.shard_id);
  file.CheckRange(entry.offset, entry.size);
  const bool strings = entry.dtype == DType::kString;
  if (!shape.known() ||
      (strings ? shape.count() > entry.size
               : MultiplyDims(shape.count(), ElementSize(entry.dtype)) != entry.size)) {
    Fail(Code::kDataLoss, "'{}' in the checkpoint '{}' has {} bytes, which is wrong for {} {}",
         name, prefix_, entry.size, entry.dtype, shape);
  }
  Tensor tensor(entry.dtype, shape);
  std::optional<uint32_t> crc = 0;
  if (strings) {
    std::string bytes(entry.size, '\0');
    file.Read(entry.offset, entry.size, bytes.data());
    crc = DecodeStrings(bytes, tensor);
  } else {
    constexpr int64_t kPiece = 256 << 10;  // Still in cache when its checksum is taken.
    for (int64_t done = 0; done < entry.size; done += kPiece) {
      const int64_t bytes = std::min(kPiece, entry.size - done);
      file.Read(entry.offset + done, bytes, tensor.data<char>() + done);
      crc = Crc32c({tensor.data<char>() + done, static_cast<size_t>(bytes)}, *crc);
    }
  }
  if (!crc || MaskCrc(*crc) != entry.crc32c.value) {
    Fail(Code::kDataLoss, "'{}' is corrupt: the checksum of '{}' should be {:08x} but is {:08x}",
         file.path(), name, entry.crc32c.value, MaskCrc(crc.value_or(0)));
  }
  if (entry.dtype == DType::kBool) NormalizeBools(tensor);
  return tensor;
}

Tensor Checkpoint::Assemble(const Entry& entry, const std::string& name,
                            const TensorSlice& wanted) const {
  const Shape shape = ToShape(entry.shape);
  // Zeros, so that slices which overlap and leave a gap cannot expose old memory.
  Tensor result = Tensor::Zeros(entry.dtype, wanted.length);
  if (entry.slices.empty()) {
    CopyOverlap(ReadEntry(entry, name), {Ints(shape.rank()), shape.ToInts()}, result, wanted);
    return result;
  }
  int64_t covered = 0;
  for (const SliceProto& proto : entry.slices) {
    TensorSlice stored;
    for (const auto& extent : proto.extent) {
      stored.start.push_back(extent.start);
      stored.length.push_back(extent.length.value_or(-1));
    }
    const TensorSlice box = Resolve(stored, shape, Code::kDataLoss, name);
    bool overlaps = true;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      overlaps = overlaps && box.start[axis] < wanted.start[axis] + wanted.length[axis] &&
                 wanted.start[axis] < box.start[axis] + box.length[axis];
    }
    if (!overlaps) continue;
    const Tensor part = ReadEntry(Find(SliceKey(name, stored), name), name);
    if (part.dtype() != entry.dtype || part.shape() != Shape(box.length)) {
      Fail(Code::kDataLoss, "a slice of '{}' in the checkpoint '{}' is malformed", name, prefix_);
    }
    covered += CopyOverlap(part, box, result, wanted);
  }
  Require(covered == result.count(),
          "the slices of '{}' in the checkpoint '{}' hold {} of the {} "
          "elements asked for",
          name, prefix_, covered, result.count());
  return result;
}

Tensor Checkpoint::Read(const std::string& name, DType dtype,
                        std::string_view shape_and_slice) const {
  const Entry& entry = Find(name, name);
  Require(entry.dtype == dtype, "expected '{}' in the checkpoint '{}' to be {}, but it is {}", name,
          prefix_, dtype, entry.dtype);
  const Shape shape = ToShape(entry.shape);
  if (shape_and_slice.empty() && entry.slices.empty()) return ReadEntry(entry, name);
  if (!shape.known())
    Fail(Code::kDataLoss, "'{}' in the checkpoint '{}' has no shape", name, prefix_);
  TensorSlice wanted = {Ints(shape.rank()), shape.ToInts()};
  if (!shape_and_slice.empty()) {
    const auto [expected, slice] = ParseShapeAndSlice(shape_and_slice);
    Require(expected == shape, "expected '{}' in the checkpoint '{}' to have the shape {}, not {}",
            name, prefix_, expected, shape);
    wanted = Resolve(slice, shape, Code::kInvalidArgument, name);
  }
  return Assemble(entry, name, wanted);
}

}  // namespace runnel
