// The messages of a SavedModel.
#pragma once

#include "runnel/graph_def.h"

namespace runnel {

struct TensorInfo : Message {
  std::string name;  // Empty for a sparse or composite tensor.
  DType dtype = DType::kInvalid;
  std::optional<TensorShapeProto> tensor_shape;

  static void Fields(auto& m, auto&& field) {
    field(1, "name", m.name);
    field(2, "dtype", m.dtype);
    field(3, "tensor_shape", m.tensor_shape);
  }
};

struct SignatureDef : Message {
  Map<TensorInfo> inputs, outputs;
  std::string method_name;

  static void Fields(auto& m, auto&& field) {
    field(1, "inputs", m.inputs);
    field(2, "outputs", m.outputs);
    field(3, "method_name", m.method_name);
  }
};

struct AssetFileDef : Message {
  TensorInfo tensor_info;
  std::string filename;

  static void Fields(auto& m, auto&& field) {
    field(1, "tensor_info", m.tensor_info);
    field(2, "filename", m.filename);
  }
};

struct Any : Message {
  // The one type that a SavedModel needs from within one.
  using Expanded = AssetFileDef;
  static constexpr std::string_view kExpandedName = "/tensorflow.AssetFileDef";
  std::string type_url;
  std::string value;

  static void Fields(auto& m, auto&& field) {
    field(1, "type_url", m.type_url);
    field(2, "value", m.value);
  }
};

struct CollectionDef : Message {
  template <class T>
  struct List : Message {
    std::vector<T> value;

    static void Fields(auto& m, auto&& field) { field(1, "value", m.value); }
  };

  std::optional<List<std::string>> node_list, bytes_list;
  std::optional<List<Any>> any_list;

  static void Fields(auto& m, auto&& field) {
    field(1, "node_list", m.node_list);
    field(2, "bytes_list", m.bytes_list);
    field(5, "any_list", m.any_list);
  }
};

// The collections of variables. Global ones are a model's own, and checkpoints hold them; local
// ones are such as a metric's running sums.
inline constexpr const char* kGlobalVariables = "variables";
inline constexpr const char* kLocalVariables = "local_variables";

// An entry of either.
struct VariableDef : Message {
  std::string variable_name, initializer_name, snapshot_name;
  bool is_resource = false, trainable = false;

  static void Fields(auto& m, auto&& field) {
    field(1, "variable_name", m.variable_name);
    field(2, "initializer_name", m.initializer_name);
    field(3, "snapshot_name", m.snapshot_name);
    field(5, "is_resource", m.is_resource);
    field(7, "trainable", m.trainable);
  }
};

struct SaverDef : Message {
  std::string filename_tensor_name;
  std::string save_tensor_name;
  std::string restore_op_name;

  static void Fields(auto& m, auto&& field) {
    field(1, "filename_tensor_name", m.filename_tensor_name);
    field(2, "save_tensor_name", m.save_tensor_name);
    field(3, "restore_op_name", m.restore_op_name);
  }
};

struct MetaGraphDef : Message {
  struct Info : Message {
    std::vector<std::string> tags;

    static void Fields(auto& m, auto&& field) { field(4, "tags", m.tags); }
  };

  Info meta_info_def;
  GraphDef graph_def;
  std::optional<SaverDef> saver_def;
  Map<CollectionDef> collection_def;
  Map<SignatureDef> signature_def;
  std::vector<AssetFileDef> asset_file_def;

  static void Fields(auto& m, auto&& field) {
    field(1, "meta_info_def", m.meta_info_def);
    field(2, "graph_def", m.graph_def);
    field(3, "saver_def", m.saver_def);
    field(4, "collection_def", m.collection_def);
    field(5, "signature_def", m.signature_def);
    field(6, "asset_file_def", m.asset_file_def);
  }
};

struct SavedModelDef : Message {
  std::vector<MetaGraphDef> meta_graphs;

  static constexpr std::string_view kSkipped[] = {"saved_model_schema_version"};
  static void Fields(auto& m, auto&& field) { field(2, "meta_graphs", m.meta_graphs); }
};

}  // namespace runnel
