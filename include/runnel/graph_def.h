// Graphs and functions as messages.
#pragma once

#include "runnel/tensor_proto.h"

namespace runnel {

struct NameAttrList;

// At most one field is present.
struct AttrValue : Message {
  struct List : Message {
    std::vector<std::string> s;
    std::vector<int64_t> i;
    std::vector<float> f;
    std::vector<bool> b;
    std::vector<DType> type;
    std::vector<TensorShapeProto> shape;
    std::vector<TensorProto> tensor;
    std::vector<NameAttrList> func;

    static constexpr std::array<std::string_view, 0> kSkipped = {};
    static void Fields(auto& m, auto&& field) {
      field(2, "s", m.s);
      field(3, "i", m.i);
      field(4, "f", m.f);
      field(5, "b", m.b);
      field(6, "type", m.type);
      field(7, "shape", m.shape);
      field(8, "tensor", m.tensor);
      field(9, "func", m.func);
    }
  };

  Box<List> list;
  std::optional<std::string> s;
  std::optional<int64_t> i;
  std::optional<float> f;
  std::optional<bool> b;
  std::optional<DType> type;
  Box<TensorShapeProto> shape;
  Box<TensorProto> tensor;
  Box<std::string> placeholder;  // In a function's body: stands for the function's attribute.
  Box<NameAttrList> func;

  static constexpr std::array<std::string_view, 0> kSkipped = {};
  static void Fields(auto& m, auto&& field) {
    field(1, "list", m.list);
    field(2, "s", m.s);
    field(3, "i", m.i);
    field(4, "f", m.f);
    field(5, "b", m.b);
    field(6, "type", m.type);
    field(7, "shape", m.shape);
    field(8, "tensor", m.tensor);
    field(9, "placeholder", m.placeholder);
    field(10, "func", m.func);
  }
};

struct NameAttrList : Message {
  std::string name;
  Map<AttrValue> attr;

  static void Fields(auto& m, auto&& field) {
    field(1, "name", m.name);
    field(2, "attr", m.attr);
  }
};

// Where a node or function came from, which limits the files that it may use: the absolute path of
// its file's folder, or "" for bytes. Null if the program built it. It is not serialized.
using Source = std::shared_ptr<const std::string>;

struct NodeDef : Message {
  std::string name;
  std::string op;
  std::vector<std::string> input;
  std::string device;
  Map<AttrValue> attr;
  Box<OpaqueMessage> experimental_type;
  Source source;

  static constexpr std::string_view kSkipped[] = {"experimental_debug_info"};
  static void Fields(auto& m, auto&& field) {
    field(1, "name", m.name);
    field(2, "op", m.op);
    field(3, "input", m.input);
    field(4, "device", m.device);
    field(5, "attr", m.attr);
    field(7, "experimental_type", m.experimental_type);
  }
};

// The signature of an op or a function.
struct OpDef : Message {
  struct Arg : Message {
    std::string name;
    DType type = DType::kInvalid;
    std::string type_attr;
    std::string number_attr;
    std::string type_list_attr;
    bool is_ref = false;

    static void Fields(auto& m, auto&& field) {
      field(1, "name", m.name);
      field(3, "type", m.type);
      field(4, "type_attr", m.type_attr);
      field(5, "number_attr", m.number_attr);
      field(6, "type_list_attr", m.type_list_attr);
      field(16, "is_ref", m.is_ref);
    }
  };

  struct Attr : Message {
    std::string name;
    std::string type;
    Box<AttrValue> default_value;
    bool has_minimum = false;
    int64_t minimum = 0;  // Of an int, or of a list's length.
    Box<AttrValue> allowed_values;

    static void Fields(auto& m, auto&& field) {
      field(1, "name", m.name);
      field(2, "type", m.type);
      field(3, "default_value", m.default_value);
      field(5, "has_minimum", m.has_minimum);
      field(6, "minimum", m.minimum);
      field(7, "allowed_values", m.allowed_values);
    }
  };

  std::string name;
  std::vector<Arg> input_arg, output_arg;
  std::vector<Attr> attr;
  std::string summary, description;
  bool is_stateful = false;
  std::vector<std::string> control_output;

  static void Fields(auto& m, auto&& field) {
    field(1, "name", m.name);
    field(2, "input_arg", m.input_arg);
    field(3, "output_arg", m.output_arg);
    field(4, "attr", m.attr);
    field(5, "summary", m.summary);
    field(6, "description", m.description);
    field(17, "is_stateful", m.is_stateful);
    field(20, "control_output", m.control_output);
  }
};

struct OpList : Message {
  std::vector<OpDef> op;

  static void Fields(auto& m, auto&& field) { field(1, "op", m.op); }
};

struct FunctionDef : Message {
  OpDef signature;
  std::vector<NodeDef> node_def;
  Map<std::string> ret;
  Map<AttrValue> attr;
  Map<std::string> control_ret;

  static void Fields(auto& m, auto&& field) {
    field(1, "signature", m.signature);
    field(3, "node_def", m.node_def);
    field(4, "ret", m.ret);
    field(5, "attr", m.attr);
    field(6, "control_ret", m.control_ret);
  }
};

// A FunctionDef with its body left as bytes. Most functions in a SavedModel never run.
struct LazyFunctionDef : Message {
  using TextForm = FunctionDef;

  OpDef signature;
  Source source;

  static void Fields(auto& m, auto&& field) { field(1, "signature", m.signature); }
};

// Names the function that gives another's gradient.
struct GradientDef : Message {
  std::string function_name, gradient_func;

  static void Fields(auto& m, auto&& field) {
    field(1, "function_name", m.function_name);
    field(2, "gradient_func", m.gradient_func);
  }
};

struct FunctionDefLibrary : Message {
  std::vector<LazyFunctionDef> function;
  std::vector<GradientDef> gradient;

  static void Fields(auto& m, auto&& field) {
    field(1, "function", m.function);
    field(2, "gradient", m.gradient);
  }
};

struct VersionDef : Message {
  int32_t producer = 0;
  int32_t min_consumer = 0;

  static void Fields(auto& m, auto&& field) {
    field(1, "producer", m.producer);
    field(2, "min_consumer", m.min_consumer);
  }
};

struct GraphDef : Message {
  std::vector<NodeDef> node;
  FunctionDefLibrary library;
  VersionDef versions;

  static constexpr std::string_view kSkipped[] = {"version", "debug_info"};
  static void Fields(auto& m, auto&& field) {
    field(1, "node", m.node);
    field(2, "library", m.library);
    field(4, "versions", m.versions);
  }
};

LazyFunctionDef ToLazy(const FunctionDef& def);

}  // namespace runnel
