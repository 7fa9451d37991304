// Sessions, and models, which are sessions with signatures.
#include <octave/oct-map.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "graphs.h"
#include "tensors.h"
#include "types.h"

namespace runnel_octave {
namespace {

struct Session {
  Graph graph;
  std::shared_ptr<TF_Session> session;
};

Session Own(const Graph& graph, TF_Session* session) {
  return {graph, {session, [](TF_Session* done) {
                    const Owned<TF_Status> status(TF_NewStatus(), TF_DeleteStatus);
                    TF_DeleteSession(done, status.get());
                  }}};
}

// From the arguments after the first. Only a model has `tags`.
Owned<TF_SessionOptions> Options(Arguments arguments, std::vector<std::string>* tags = nullptr) {
  Owned<TF_SessionOptions> options(TF_NewSessionOptions(), TF_DeleteSessionOptions);
  for (const auto& [name, value] : Named(arguments, 1)) {
    if (name == "threads") {
      const int64_t threads = Integer(value, "threads");
      if (threads < 0) throw Failure{"threads must not be negative"};
      Runnel_SetThreads(options.get(), std::min<int64_t>(threads, std::numeric_limits<int>::max()));
    } else if (name == "timeout") {
      const double seconds = value.isnumeric() && value.numel() == 1 ? value.double_value() : 0;
      if (!(seconds > 0)) throw Failure{"timeout must be a positive number of seconds"};
      constexpr double kNever = 1e9;
      Runnel_SetTimeout(options.get(), seconds < kNever ? std::ceil(seconds * 1000) : 0);
    } else if (name == "tags" && tags) {
      *tags = Texts(value, "a tag");
    } else {
      throw Failure{"there is no option '" + name + "'"};
    }
  }
  return options;
}

// The arguments of one run.
struct Request {
  std::vector<TF_Output> feeds, fetches;
  std::vector<Tensor> values;
  std::vector<TF_Operation*> targets;

  void Feed(const std::string& name, TF_Output output, const PartialDims& dims,
            const octave_value& value) {
    try {
      values.push_back(ToTensor(value, dims, TF_OperationOutputType(output)));
    } catch (const Failure& failure) {
      throw Failure{"the input '" + name + "': " + failure.message, failure.code};
    }
    feeds.push_back(output);
  }

  std::vector<Tensor> Run(const Session& session) const {
    std::vector<TF_Tensor*> inputs, outputs(fetches.size());
    for (const Tensor& value : values) inputs.push_back(value.get());
    Checked(TF_SessionRun, session.session.get(), nullptr, feeds.data(), inputs.data(),
            feeds.size(), fetches.data(), outputs.data(), fetches.size(), targets.data(),
            targets.size(), nullptr);
    std::vector<Tensor> results;
    for (TF_Tensor* output : outputs) results.emplace_back(output, TF_DeleteTensor);
    return results;
  }
};

octave_value_list NewSession(Arguments arguments) {
  // A model's own session.
  if (arguments.length() == 1 && std::any_cast<Session>(Contents(arguments(0))))
    return ovl(Hold(Held<Session>(arguments(0), "Model")));
  const auto graph = Held<Graph>(arguments(0), "Graph");
  const auto options = Options(arguments);
  return ovl(Hold(Own(graph, Checked(TF_NewSession, graph.get(), options.get()))));
}

template <bool kAsTensors>
octave_value_list RunSession(Arguments arguments) {
  const auto session = Held<Session>(arguments(0), "Session");
  Request request;
  for (const std::string& name : Texts(arguments(1), "a fetch")) {
    if (TF_Operation* target = FindTarget(session.graph, name))
      request.targets.push_back(target);
    else
      request.fetches.push_back(FindOutput(session.graph, name));
  }
  for (const auto& [name, value] : Named(arguments, 2)) {
    const TF_Output output = FindOutput(session.graph, name);
    request.Feed(name, output, KnownDims(session.graph, output), value);
  }
  octave_value_list results;
  for (const Tensor& result : request.Run(session))
    results.append(kAsTensors ? Hold(result) : ToArray(result));
  return results;
}

template <auto kFunction>
octave_value_list WithCheckpoint(Arguments arguments) {
  Checked(kFunction, Held<Session>(arguments(0), "Session").session.get(),
          Text(arguments(1), "the prefix").c_str());
  return {};
}

Session Model(Arguments arguments) { return Held<Session>(arguments(0), "Model"); }

octave_value_list LoadModel(Arguments arguments) {
  std::vector<std::string> tags = {"serve"};
  const auto options = Options(arguments, &tags);
  std::vector<const char*> tag_names;
  for (const std::string& tag : tags) tag_names.push_back(tag.c_str());
  const Graph graph = NewGraph();
  return ovl(Hold(Own(graph, Checked(TF_LoadSessionFromSavedModel, options.get(), nullptr,
                                     Text(arguments(0), "the folder").c_str(), tag_names.data(),
                                     tags.size(), graph.get(), nullptr))));
}

struct Endpoints {
  const Runnel_Endpoint* first;
  int count;

  const Runnel_Endpoint* begin() const { return first; }
  const Runnel_Endpoint* end() const { return first + count; }
};

PartialDims DeclaredDims(const Runnel_Endpoint& endpoint) {
  if (endpoint.num_dims < 0) return {};
  return Dims(endpoint.dims, endpoint.dims + endpoint.num_dims);
}

TF_Output DenseOutput(const Runnel_Endpoint& endpoint) {
  if (endpoint.output.oper) return endpoint.output;
  throw Failure{std::string("'") + endpoint.name + "' is a sparse or composite tensor",
                TF_UNIMPLEMENTED};
}

const Runnel_Signature& FindSignature(const Session& model, const octave_value& name) {
  return *Checked(Runnel_FindSignature, model.session.get(), Text(name, "the signature").c_str());
}

octave_value_list CallModel(Arguments arguments) {
  const Session model = Model(arguments);
  const Runnel_Signature& signature = FindSignature(model, arguments(1));
  const Endpoints inputs{signature.inputs, signature.num_inputs};
  const Endpoints outputs{signature.outputs, signature.num_outputs};
  const NamedValues given = Named(arguments, 2);
  for (const auto& entry : given) {
    if (std::any_of(inputs.begin(), inputs.end(),
                    [&](auto& input) { return entry.first == input.name; }))
      continue;
    std::string message = "there is no input '" + entry.first + "'; the signature has:";
    for (const Runnel_Endpoint& input : inputs) message.append(" ").append(input.name);
    throw Failure{message};
  }

  Request request;
  for (const Runnel_Endpoint& input : inputs) {
    const auto entry =
        std::find_if(given.begin(), given.end(), [&](auto& e) { return e.first == input.name; });
    if (entry == given.end())
      throw Failure{std::string("the input '") + input.name + "' is missing"};
    request.Feed(entry->first, DenseOutput(input), DeclaredDims(input), entry->second);
  }
  for (const Runnel_Endpoint& output : outputs) request.fetches.push_back(DenseOutput(output));
  octave_scalar_map results;
  const std::vector<Tensor> tensors = request.Run(model);
  for (int i = 0; i < outputs.count; ++i)
    results.assign(signature.outputs[i].name, ToArray(tensors[i]));
  return ovl(results);
}

octave_value_list Bind(Arguments arguments) {
  const Session model = Model(arguments);
  FindSignature(model, arguments(1));
  return ovl(Hold(model));
}

octave_scalar_map Describe(Endpoints endpoints) {
  octave_scalar_map all;
  for (const Runnel_Endpoint& endpoint : endpoints) {
    octave_scalar_map one;
    one.assign("tensor", NameOf(endpoint.output));
    one.assign("dataType", endpoint.output.oper ? TypeOf(endpoint.dtype).name : "");
    one.assign("dims", FromPartialDims(DeclaredDims(endpoint)));
    all.assign(endpoint.name, one);
  }
  return all;
}

octave_value_list Signatures(Arguments arguments) {
  const Session model = Model(arguments);
  int count = 0;
  const Runnel_Signature* first = Checked(Runnel_ListSignatures, model.session.get(), &count);
  octave_scalar_map all;
  for (int i = 0; i < count; ++i) {
    const Runnel_Signature& signature = first[i];
    octave_scalar_map one;
    one.assign("inputs", Describe({signature.inputs, signature.num_inputs}));
    one.assign("outputs", Describe({signature.outputs, signature.num_outputs}));
    all.assign(signature.name, one);
  }
  return ovl(all);
}

}  // namespace

Commands SessionCommands() {
  return {
      {"TF_Session", {1, NewSession}},
      {"TF_Session.run", {2, RunSession<false>}},
      {"TF_Session.runTensors", {2, RunSession<true>}},
      {"TF_Session.saveCheckpoint", {2, WithCheckpoint<Runnel_SaveCheckpoint>}},
      {"TF_Session.restoreCheckpoint", {2, WithCheckpoint<Runnel_RestoreCheckpoint>}},
      {"TF_Model", {1, LoadModel}},
      {"TF_Model.run", {2, CallModel}},
      {"TF_Model.signature", {2, Bind}},
      {"TF_Model.signatures", {1, Signatures}},
      {"TF_Model.session", {1, [](Arguments a) { return ovl(Hold(Model(a))); }}},
      {"TF_Model.graph", {1, [](Arguments a) { return ovl(Hold(Model(a).graph)); }}},
  };
}

}  // namespace runnel_octave
