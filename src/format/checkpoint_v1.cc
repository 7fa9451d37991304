// A V1 checkpoint is a sorted table. Its first entry lists the tensors and their slices, and each
// other has one slice's values.
#include <deque>

#include "format/checkpoint.h"
#include "format/sorted_table.h"
#include "format/tensor_proto.h"
#include "format/wire.h"
#include "runnel/graph_def.h"

namespace runnel {
namespace {

struct SliceListing : Message {
  std::string name;
  TensorShapeProto shape;
  DType type = DType::kInvalid;
  std::vector<TensorSlice> slice;

  static void Fields(auto& m, auto&& field) {
    field(1, "name", m.name);
    field(2, "shape", m.shape);
    field(3, "type", m.type);
    field(4, "slice", m.slice);
  }
};

struct Record : Message {
  struct Meta : Message {
    std::vector<SliceListing> tensor;
    VersionDef versions;

    static void Fields(auto& m, auto&& field) {
      field(1, "tensor", m.tensor);
      field(2, "versions", m.versions);
    }
  };
  struct Data : Message {
    std::string name;
    TensorSlice slice;
    TensorProto data;  // Only its lists of values.

    static void Fields(auto& m, auto&& field) {
      field(1, "name", m.name);
      field(2, "slice", m.slice);
      field(3, "data", m.data);
    }
  };

  std::optional<Meta> meta;
  std::optional<Data> data;

  static void Fields(auto& m, auto&& field) {
    field(1, "meta", m.meta);
    field(2, "data", m.data);
  }
};

// Calls visit.operator()<Part>(list) with the list that holds elements of `dtype`, or their parts.
void VisitList(TensorProto& proto, DType dtype, const auto& visit) {
  using enum DType;
  switch (dtype) {
    case kFloat:
      return visit.template operator()<float>(proto.float_val);
    case kDouble:
      return visit.template operator()<double>(proto.double_val);
    case kComplex64:
      return visit.template operator()<float>(proto.scomplex_val);
    case kComplex128:
      return visit.template operator()<double>(proto.dcomplex_val);
    case kHalf:
      return visit.template operator()<uint16_t>(proto.half_val);
    case kBool:
      return visit.template operator()<bool>(proto.bool_val);
    case kString:
      return visit.template operator()<TString>(proto.string_val);
    case kInt64:
      return visit.template operator()<int64_t>(proto.int64_val);
    case kInt32:
    case kQint32:
      return visit.template operator()<int32_t>(proto.int_val);
    case kInt16:
      return visit.template operator()<int16_t>(proto.int_val);
    case kUint16:
      return visit.template operator()<uint16_t>(proto.int_val);
    case kInt8:
    case kQint8:
      return visit.template operator()<int8_t>(proto.int_val);
    case kUint8:
    case kQuint8:
      return visit.template operator()<uint8_t>(proto.int_val);
    default:
      Fail(Code::kUnimplemented, "a V1 checkpoint cannot hold {}", dtype);
  }
}

class CheckpointV1 : public Checkpoint {
 public:
  explicit CheckpointV1(const std::string& pattern) : Checkpoint(pattern) {
    for (const std::string& path : MatchingPaths(pattern)) List(tables_.emplace_back(path));
    if (tables_.empty()) Fail(Code::kNotFound, "no checkpoint file matches '{}'", pattern);
  }

 private:
  static Record Parse(const SortedTable& table, std::string_view bytes) {
    return ParseWire<Record>(bytes, Code::kDataLoss, fmt::format("'{}'", table.file().path()));
  }

  void List(const SortedTable& table) {
    bytes_ += table.file().size();
    const std::optional<Record::Meta> meta = Parse(table, table.Find("").value_or("")).meta;
    if (!meta) {
      Fail(Code::kDataLoss, "'{}' is not a V1 checkpoint; for a V2 one, give only its prefix",
           table.file().path());
    }
    for (const SliceListing& tensor : meta->tensor) {
      const Shape shape = ToShape(tensor.shape);
      Listing& listing = listings_.try_emplace(tensor.name, tensor.type, shape).first->second;
      if (listing.dtype != tensor.type || listing.shape != shape)
        Fail(Code::kDataLoss, "the files of '{}' disagree about '{}'", path_, tensor.name);
      for (const TensorSlice& slice : tensor.slice) {
        listing.slices.push_back(slice);
        homes_[slice.Key(tensor.name)] = &table;
      }
    }
  }

  Tensor ReadStored(const std::string& key, const std::string& name, DType dtype,
                    const Shape& shape) const override {
    const auto home = homes_.find(key);
    if (home == homes_.end()) return {};
    std::optional<Record::Data> stored =
        Parse(*home->second, home->second->Find(key).value_or("")).data;
    if (!stored) return {};
    VisitList(stored->data, dtype, [&]<class Part>(const auto& list) {
      if (std::ssize(list) != MultiplyDims(shape.count(), IsComplex(dtype) ? 2 : 1))
        Fail(Code::kDataLoss, "'{}' in '{}' has the wrong number of values", name, path_);
    });
    stored->data.dtype = dtype;
    stored->data.tensor_shape = ToProto(shape);
    return ToTensor(stored->data);
  }

  std::deque<SortedTable> tables_;
  std::map<std::string, const SortedTable*> homes_;
};

std::string Encode(const SavedTensor& tensor, const TensorSlice& slice) {
  Record record = {.data = Record::Data{.name = tensor.name, .slice = slice}};
  const Tensor& value = tensor.value;
  VisitList(record.data->data, value.dtype(), [&]<class Part>(auto& list) {
    const std::span parts(value.data<Part>(), value.bytes() / sizeof(Part));
    if constexpr (std::is_same_v<Part, TString>) {
      for (const TString& text : parts) list.emplace_back(text.view());
    } else {
      list.assign(parts.begin(), parts.end());
    }
  });
  return wire::WriteMessage(record);
}

}  // namespace

std::unique_ptr<Checkpoint> Checkpoint::OpenV1(const std::string& pattern) {
  return std::make_unique<CheckpointV1>(pattern);
}

void WriteCheckpointV1(const std::string& path, std::span<const SavedTensor> tensors) {
  // A message holds less than 2 GB, and a number in it may take ten bytes.
  constexpr int64_t kMostBytes = INT32_MAX - (1 << 16);
  std::map<std::string, SliceListing> listings;
  std::map<std::string, std::pair<const SavedTensor*, TensorSlice>> by_key;
  for (const SavedTensor& tensor : tensors) {
    const auto [shape, slice] = tensor.Place();
    SliceListing& listing = listings[tensor.name];
    if (listing.slice.empty()) listing = {{}, tensor.name, ToProto(shape), tensor.value.dtype()};
    Require(listing.type == tensor.value.dtype() && ToShape(listing.shape) == shape,
            "the slices of '{}' differ in dtype or in its shape", tensor.name);
    Require(tensor.value.bytes() <= kMostBytes, "'{}' is too large for a V1 checkpoint",
            tensor.name);
    Require(by_key.try_emplace(slice.Key(tensor.name), &tensor, slice).second,
            "'{}' is saved twice", tensor.name);
    listing.slice.push_back(slice);
  }
  Record first = {.meta = Record::Meta{.versions = {.producer = 1}}};
  for (const auto& [name, listing] : listings) first.meta->tensor.push_back(listing);
  SortedTableWriter table(path);
  table.Add("", wire::WriteMessage(first));
  for (const auto& [key, part] : by_key) {
    const std::string bytes = Encode(*part.first, part.second);
    Require(std::ssize(bytes) <= kMostBytes, "'{}' is too large for a V1 checkpoint",
            part.first->name);
    table.Add(key, bytes);
  }
  table.Finish().Commit();
}

}  // namespace runnel
