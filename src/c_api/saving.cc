#include "runnel/saving.h"

#include "c_api/session.h"
#include "runnel/runnel.h"

namespace {

using runnel::Guarded;
using runnel::Items;
using runnel::Require;
using runnel::Required;
using runnel::ThrowIfError;

runnel::Session* SessionOf(TF_Session* session) {
  return Required(session, "session").session.get();
}

std::map<std::string, std::string> Named(const runnel::Graph& graph,
                                         std::span<const Runnel_Endpoint> endpoints) {
  std::map<std::string, std::string> tensors;
  for (const Runnel_Endpoint& endpoint : endpoints) {
    const runnel::Port port = runnel::ToPort(endpoint.output);
    graph.Check(port);
    Require(tensors.emplace(&Required(endpoint.name, "name"), port.name()).second,
            "two endpoints are named '{}'", endpoint.name);
  }
  return tensors;
}

}  // namespace

void Runnel_SaveCheckpoint(TF_Session* session, const char* prefix, TF_Status* status) {
  Guarded(status,
          [&] { ThrowIfError(SaveCheckpoint(SessionOf(session), &Required(prefix, "prefix"))); });
}

void Runnel_RestoreCheckpoint(TF_Session* session, const char* prefix, TF_Status* status) {
  Guarded(status, [&] {
    ThrowIfError(RestoreCheckpoint(SessionOf(session), &Required(prefix, "prefix")));
  });
}

void Runnel_SaveModel(TF_Session* session, const Runnel_Signature* signatures, int num_signatures,
                      const TF_Operation* init_op, const char* source, const char* folder,
                      TF_Status* status) {
  Guarded(status, [&] {
    const runnel::Graph& graph = *SessionOf(session)->graph();
    runnel::ModelContents contents = {.source = source ? source : ""};
    for (const Runnel_Signature& given : Items(signatures, num_signatures, "signatures")) {
      runnel::ModelContents::Signature signature = {
          Named(graph, Items(given.inputs, given.num_inputs, "inputs")),
          Named(graph, Items(given.outputs, given.num_outputs, "outputs"))};
      Require(
          contents.signatures.emplace(&Required(given.name, "name"), std::move(signature)).second,
          "two signatures are named '{}'", given.name);
    }
    if (const runnel::Node* node = runnel::ToNode(init_op)) {
      graph.Check(node);
      contents.init_op = node->name();
    }
    ThrowIfError(SaveModel(SessionOf(session), contents, &Required(folder, "folder")));
  });
}

void Runnel_SaveModelLike(TF_Session* session, const char* source, const char* folder,
                          TF_Status* status) {
  Guarded(status, [&] {
    ThrowIfError(SaveModelLike(SessionOf(session), &Required(source, "source"),
                               &Required(folder, "folder")));
  });
}
