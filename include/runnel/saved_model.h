#pragma once

#include <memory>
#include <string>
#include <unordered_set>

#include "runnel/saved_model_def.h"
#include "runnel/session.h"

namespace runnel {

inline constexpr const char* kSavedModelTagServe = "serve";
inline constexpr const char* kSavedModelTagTrain = "train";
inline constexpr const char* kDefaultServingSignatureDefKey = "serving_default";

// Those that a caller may use, by name.
std::map<std::string, SignatureDef> SignaturesOf(const MetaGraphDef& meta);

struct SavedModelBundle {
  Session* GetSession() const { return session.get(); }
  std::map<std::string, SignatureDef> GetSignatures() const { return SignaturesOf(meta_graph_def); }

  std::unique_ptr<Session> session;
  MetaGraphDef meta_graph_def;  // But for its graph, which the session has.
};

// Loads the meta graph that has exactly `tags`, restores its variables and runs its init op.
Status LoadSavedModel(const SessionOptions& session_options, const RunOptions& run_options,
                      const std::string& folder, const std::unordered_set<std::string>& tags,
                      SavedModelBundle* bundle);

bool MaybeSavedModelDirectory(const std::string& folder);

}  // namespace runnel
