// Reading a node's attributes. As in libtensorflow, a missing one is NOT_FOUND for some functions
// and INVALID_ARGUMENT for the others.
#include "c_api/attr_values.h"
#include "format/codec.h"

using namespace runnel;

namespace {

const OpDef::Attr* Declared(const Node& node, std::string_view name) {
  if (node.signature == nullptr) return nullptr;
  const auto found = std::ranges::find(node.signature->attr, name, &OpDef::Attr::name);
  return found == node.signature->attr.end() ? nullptr : &*found;
}

const AttrValue& AttrOf(TF_Operation* oper, const char* name, Code missing) {
  const Node& node = NodeOf(oper);
  if (const AttrValue* value = node.attrs().FindOrDefault(Text(name, "name"))) return *value;
  Fail(missing, "the node '{}' has no attribute '{}'", node.name(), name);
}

template <class T>
T Read(TF_Operation* oper, const char* name, Code missing) {
  const AttrValue& attr = AttrOf(oper, name, missing);
  T value = {};
  if (!GetAttrValue(attr, &value)) ThrowIfError(AttrError(name, &attr));
  return value;
}

// As many as there is room for.
template <class T, class Room>
std::vector<T> ReadList(TF_Operation* oper, const char* name, Code missing, Room* room,
                        int capacity) {
  std::vector<T> values = Read<std::vector<T>>(oper, name, missing);
  values.resize(Items(room, std::clamp<int64_t>(capacity, 0, std::ssize(values)), "values").size());
  return values;
}

template <class T, class C>
void GetOne(TF_Operation* oper, const char* name, C* value, TF_Status* status) {
  Guarded(status,
          [&] { Required(value, "value") = static_cast<C>(Read<T>(oper, name, Code::kNotFound)); });
}

template <class T, class C>
void GetMany(TF_Operation* oper, const char* name, C* values, int capacity, TF_Status* status) {
  Guarded(status, [&] {
    for (const T value : ReadList<T>(oper, name, Code::kInvalidArgument, values, capacity))
      *values++ = static_cast<C>(value);
  });
}

std::string NameOfAttr(TF_Operation* oper, int i) {
  const Map<AttrValue> attrs = NodeOf(oper).FullDef().attr;
  if (i < 0 || i >= std::ssize(attrs))
    Fail(Code::kOutOfRange, "there is no attribute {} among {}", i, attrs.size());
  return attrs[i].key;
}

int64_t TotalSize(const AttrValue& value) {
  if (value.s) return std::ssize(*value.s);
  return value.shape && !value.shape->unknown_rank ? std::ssize(value.shape->dim) : -1;
}

}  // namespace

int TF_OperationGetNumAttrs(TF_Operation* oper) {
  return Guarded(nullptr, [&] { return static_cast<int>(NodeOf(oper).FullDef().attr.size()); });
}

int TF_OperationGetAttrNameLength(TF_Operation* oper, int i) {
  return Guarded(nullptr, [&] { return static_cast<int>(NameOfAttr(oper, i).size()); }, -1);
}

void TF_OperationGetAttrName(TF_Operation* oper, int i, char* name, TF_Status* status) {
  Guarded(status, [&] { std::ranges::copy(NameOfAttr(oper, i), &Required(name, "name")); });
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status) {
  return Guarded(status, [&]() -> TF_AttrMetadata {
    const AttrValue& value = AttrOf(oper, name, Code::kInvalidArgument);
    if (!IsList(value)) return {0, -1, ToAttrType(KindOf(value)), TotalSize(value)};
    const OpDef::Attr* declared = Declared(NodeOf(oper), name);
    const int64_t length = ListLength(value);
    const TF_AttrType type = ToAttrType(length == 0 && declared ? declared->type : KindOf(value));
    int64_t total = type == TF_ATTR_STRING || type == TF_ATTR_SHAPE ? 0 : -1;
    for (int64_t i = 0; i < length && total >= 0; ++i)
      total += std::max<int64_t>(TotalSize(ListElement(value, i)), 0);
    return {1, length, type, total};
  });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t capacity,
                               TF_Status* status) {
  Guarded(status, [&] {
    const auto text = Read<std::string>(oper, name, Code::kInvalidArgument);
    text.copy(static_cast<char*>(value), Bytes(value, capacity).size());
  });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int capacity, void* storage,
                                   size_t storage_size, TF_Status* status) {
  Guarded(status, [&] {
    const auto texts = ReadList<std::string>(oper, name, Code::kInvalidArgument, values, capacity);
    Items(lengths, std::ssize(texts), "lengths");
    size_t used = 0;
    for (size_t i = 0; i < texts.size(); used += lengths[i++]) {
      Require(texts[i].size() <= Bytes(storage, storage_size).size() - used,
              "the strings need more than {} bytes", storage_size);
      values[i] = static_cast<char*>(storage) + used;
      lengths[i] = texts[i].copy(static_cast<char*>(values[i]), texts[i].size());
    }
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status) {
  GetOne<int64_t>(oper, name, value, status);
}

void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int capacity,
                                TF_Status* status) {
  GetMany<int64_t>(oper, name, values, capacity, status);
}

void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status) {
  GetOne<float>(oper, name, value, status);
}

void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int capacity,
                                  TF_Status* status) {
  GetMany<float>(oper, name, values, capacity, status);
}

void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status) {
  GetOne<bool>(oper, name, value, status);
}

void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int capacity, TF_Status* status) {
  GetMany<bool>(oper, name, values, capacity, status);
}

void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status) {
  GetOne<DType>(oper, name, value, status);
}

void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int capacity, TF_Status* status) {
  GetMany<DType>(oper, name, values, capacity, status);
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int capacity,
                              TF_Status* status) {
  Guarded(status, [&] {
    const auto shape = Read<Shape>(oper, name, Code::kNotFound);
    for (int axis = 0;
         int64_t& dim : Items(dims, std::max(0, std::min(capacity, shape.rank())), "dims"))
      dim = shape[axis++];
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims,
                                  int* num_dims, int capacity, int64_t* storage, int storage_size,
                                  TF_Status* status) {
  Guarded(status, [&] {
    const auto shapes = ReadList<Shape>(oper, name, Code::kNotFound, dims, capacity);
    Items(num_dims, std::ssize(shapes), "num_dims");
    std::span<int64_t> room = Items(storage, storage_size, "storage");
    for (size_t i = 0; i < shapes.size(); ++i) {
      const IntSpan sizes = shapes[i].sizes();
      Require(sizes.size() <= room.size(), "the shapes have more than {} dimensions", storage_size);
      num_dims[i] = shapes[i].rank();
      std::ranges::copy(sizes, dims[i] = room.data());
      room = room.subspan(sizes.size());
    }
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                         TF_Status* status) {
  Guarded(status, [&] {
    FillBuffer(value, Encode(Read<TensorShapeProto>(oper, name, Code::kInvalidArgument)));
  });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name,
                                             TF_Buffer** values, int capacity, TF_Status* status) {
  Guarded(status, [&] {
    for (const auto& shape :
         ReadList<TensorShapeProto>(oper, name, Code::kInvalidArgument, values, capacity))
      *values++ = NewBuffer(Encode(shape));
  });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  Guarded(status, [&] {
    Required(value, "value") = nullptr;
    *value = NewTensor(Read<Tensor>(oper, name, Code::kNotFound));
  });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int capacity, TF_Status* status) {
  Guarded(status, [&] {
    for (const Tensor& tensor : ReadList<Tensor>(oper, name, Code::kNotFound, values, capacity))
      *values++ = NewTensor(tensor);
  });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                   TF_Status* status) {
  Guarded(status, [&] { FillBuffer(value, Encode(AttrOf(oper, name, Code::kInvalidArgument))); });
}
