// A program and the facts of its feeds, as one task sends them to another.
#pragma once

#include "compile/compile.h"

namespace runnel {

struct Recipe : Message {
  // With the sources of its nodes and functions, which limit the files that they may use.
  struct PackedGraph : Message {
    static PackedGraph Of(const GraphDef& def);
    GraphDef Unpack() const;

    std::string bytes;
    std::vector<std::string> folders;
    Ints sources;  // For each node and then each function: its folder's position, or -1.

    static void Fields(auto& m, auto&& field) {
      field(1, "bytes", m.bytes);
      field(2, "folders", m.folders);
      field(3, "sources", m.sources);
    }
  };

  struct Feed : Message {
    DType dtype = DType::kInvalid;
    TensorShapeProto shape;
    std::optional<bool> value;

    static void Fields(auto& m, auto&& field) {
      field(1, "dtype", m.dtype);
      field(2, "shape", m.shape);
      field(3, "value", m.value);
    }
  };

  static std::string Write(const Program& program, const Devices& devices,
                           std::span<const FeedFact> facts, uint64_t fingerprint);
  static Recipe Read(std::string_view bytes);

  // `functions` are those of `library`.
  Program ToProgram(std::shared_ptr<const Graph> functions) const;
  std::vector<FeedFact> ToFacts() const;

  PackedGraph library, nodes;
  int32_t devices_per_task = 0;
  int32_t caller = 0, device = 0;
  Ints feeds, fetches;  // Pairs of a node's id and an output.
  Ints targets, done;
  bool allow_dead = false;
  std::vector<Feed> facts;
  uint64_t fingerprint = 0;

  static void Fields(auto& m, auto&& field) {
    field(1, "library", m.library);
    field(2, "nodes", m.nodes);
    field(3, "devices_per_task", m.devices_per_task);
    field(4, "caller", m.caller);
    field(5, "device", m.device);
    field(6, "feeds", m.feeds);
    field(7, "fetches", m.fetches);
    field(8, "targets", m.targets);
    field(9, "done", m.done);
    field(10, "allow_dead", m.allow_dead);
    field(11, "facts", m.facts);
    field(12, "fingerprint", m.fingerprint);
  }
};

}  // namespace runnel
