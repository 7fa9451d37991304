// Saving checkpoints and SavedModels, in TensorFlow's formats.
//
// A save that fails or is killed leaves what was there before, or else what is new, whole. Do not
// run a training step at the same time, or the variables may be saved from different steps.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runnel/saved_model.h"

namespace runnel {

// Writes PREFIX.index and PREFIX.data-*, with each variable of the session's graph under the name
// of its node. All must be initialized.
Status SaveCheckpoint(Session* session, const std::string& prefix);
// Gives each variable of the graph the value saved under its name. A failure changes none.
Status RestoreCheckpoint(Session* session, const std::string& prefix);

struct ModelContents {
  // Each maps the names that callers use to tensors, as "node" or "node:1".
  struct Signature {
    std::map<std::string, std::string> inputs, outputs;
  };

  std::map<std::string, Signature> signatures;
  std::vector<std::string> tags = {kSavedModelTagServe};
  // A node to run at each load, such as one that fills lookup tables.
  std::string init_op = {};
  // For a graph that extends a loaded model: its folder. Its assets and init op are taken over.
  std::string source = {};
};

// These write a SavedModel as `folder`. If that exists, it must be empty or a SavedModel, whose
// other files are kept.
//
// The new model has the nodes and variables that its signatures need.
Status SaveModel(Session* session, const ModelContents& contents, const std::string& folder);
// The new model is the one that the session was loaded from, in `source`, with the values that its
// variables have now. The two folders may be the same.
Status SaveModelLike(Session* session, const std::string& source, const std::string& folder);

}  // namespace runnel
