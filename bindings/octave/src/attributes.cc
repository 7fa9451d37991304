#include "attributes.h"

#include <octave/Cell.h>

#include "tensors.h"
#include "types.h"

namespace runnel_octave {
namespace {

// `set_one` and `set_list` are the C API's two setters for a kind.
template <class T, class SetOne, class SetList>
Setter OneOrList(const std::string& name, bool is_list, const std::vector<T>& values,
                 SetOne set_one, SetList set_list) {
  if (is_list)
    return [=](auto* node) { set_list(node, name.c_str(), values.data(), values.size()); };
  if (values.size() != 1) throw Failure{"the attribute '" + name + "' takes one value"};
  return [=](auto* node) { set_one(node, name.c_str(), values[0]); };
}

void SetString(TF_OperationDescription* node, const char* name, const std::string& text) {
  TF_SetAttrString(node, name, text.data(), text.size());
}

void SetStrings(TF_OperationDescription* node, const char* name, const std::string* texts,
                int count) {
  std::vector<const void*> data;
  std::vector<size_t> lengths;
  for (int i = 0; i < count; ++i) {
    const std::string& text = texts[i];
    data.push_back(text.data());
    lengths.push_back(text.size());
  }
  TF_SetAttrStringList(node, name, data.data(), lengths.data(), count);
}

void SetShape(TF_OperationDescription* node, const char* name, const PartialDims& shape) {
  TF_SetAttrShape(node, name, shape ? shape->data() : nullptr,
                  shape ? static_cast<int>(shape->size()) : -1);
}

void SetShapes(TF_OperationDescription* node, const char* name, const PartialDims* shapes,
               int count) {
  std::vector<const int64_t*> dims;
  std::vector<int> ranks;
  for (int i = 0; i < count; ++i) {
    const PartialDims& shape = shapes[i];
    dims.push_back(shape ? shape->data() : nullptr);
    ranks.push_back(shape ? static_cast<int>(shape->size()) : -1);
  }
  TF_SetAttrShapeList(node, name, dims.data(), ranks.data(), count);
}

}  // namespace

Setter Attribute(const std::string& op, const std::string& name, const octave_value& value) {
  unsigned char is_list = 0;
  const TF_AttrType kind =
      Checked(TFE_OpNameGetAttrType, EagerContext(), op.c_str(), name.c_str(), &is_list);
  const std::string what = "the attribute '" + name + "'";
  switch (kind) {
    case TF_ATTR_STRING:
      return OneOrList(name, is_list, Texts(value, what), SetString, SetStrings);
    case TF_ATTR_INT:
      return OneOrList(name, is_list, Integers(value, what), TF_SetAttrInt, TF_SetAttrIntList);
    case TF_ATTR_BOOL: {
      std::vector<unsigned char> flags;
      for (const int64_t flag : Integers(value, what)) flags.push_back(flag != 0);
      return OneOrList(name, is_list, flags, TF_SetAttrBool, TF_SetAttrBoolList);
    }
    case TF_ATTR_FLOAT: {
      if (!value.isreal() || value.is_string()) throw Failure{what + " must be real numbers"};
      const FloatNDArray array = value.float_array_value();
      const std::vector<float> numbers(array.data(), array.data() + array.numel());
      return OneOrList(name, is_list, numbers, TF_SetAttrFloat, TF_SetAttrFloatList);
    }
    case TF_ATTR_TYPE: {
      std::vector<TF_DataType> dtypes;
      for (const std::string& text : Texts(value, what)) dtypes.push_back(TypeNamed(text).dtype);
      return OneOrList(name, is_list, dtypes, TF_SetAttrType, TF_SetAttrTypeList);
    }
    case TF_ATTR_SHAPE: {
      const Cell cell = value.iscell() ? value.cell_value() : Cell(value);
      std::vector<PartialDims> shapes;
      for (octave_idx_type i = 0; i < cell.numel(); ++i)
        shapes.push_back(ToPartialDims(cell(i), what));
      return OneOrList(name, is_list, shapes, SetShape, SetShapes);
    }
    case TF_ATTR_TENSOR:
      if (is_list) break;
      return [name, tensor = ToTensor(value)](auto* node) {
        // If this fails, the node lacks the attribute, and finishing it says so.
        const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
        TF_SetAttrTensor(node, name.c_str(), tensor.get(), status.get());
      };
    case TF_ATTR_FUNC:
      if (is_list) break;
      return [name, function = Text(value, what)](auto* node) {
        TF_SetAttrFuncName(node, name.c_str(), function.data(), function.size());
      };
    default:
      break;
  }
  throw Failure{what + " is of a kind that cannot be set from Octave", TF_UNIMPLEMENTED};
}

}  // namespace runnel_octave
