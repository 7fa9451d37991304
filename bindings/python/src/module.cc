// runnel._native: sessions and signatures, which the package's Python classes wrap.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "format/codec.h"
#include "format/tensor_proto.h"
#include "gil.h"
#include "graph/op.h"
#include "runnel/function_runtime.h"
#include "runtime/request.h"
#include "runtime/stored_model.h"

namespace runnel::python {
namespace {

using Names = std::vector<std::string>;

int ThreadsOf(const Session& session) { return session.functions().threads(); }

// Gives a new request its feeds, and runs it.
std::vector<Tensor> Run(Session& session, Session::Request request, std::span<const Feed> feeds) {
  std::vector<const Tensor*> tensors;
  tensors.reserve(feeds.size());
  for (const Feed& feed : feeds) tensors.push_back(&feed.tensor);
  request.feeds = tensors;
  std::vector<Tensor> results(request.fetches.size());
  WithoutGil([&] {
    ThrowIfError(
        session.Run(request, [&](size_t i, Tensor&& result) { results[i] = std::move(result); }));
  });
  return results;
}

// A session that can be closed while other threads are in it. The GIL guards this, and each call
// holds its own reference to the session.
class SessionHandle {
 public:
  SessionHandle(const nb::bytes& source, bool is_path, const Names& tags, int threads,
                int64_t timeout_ms) {
    const std::string_view bytes(source.c_str(), source.size());
    SessionOptions options;
    options.config.intra_op_parallelism_threads = threads;
    options.config.operation_timeout_in_ms = timeout_ms;
    WithoutGil([&] { is_path ? Load(std::string(bytes), tags, options) : Create(bytes, options); });
  }

  std::shared_ptr<Session> Get() const {
    if (!session_) Fail(Code::kCancelled, "the session has been closed");
    return session_;
  }
  const std::map<std::string, SignatureDef>& signatures() const { return signatures_; }

  nb::list RunByName(const Names& fetches, const nb::dict& values, const Names& targets) const {
    const std::shared_ptr<Session> session = Get();
    Names names;
    std::vector<nb::object> held;  // Converting one may run Python code that changes the dict.
    for (const auto [name, value] : values) {
      if (!nb::try_cast(name, names.emplace_back()))
        throw nb::type_error("expected the keys of the feeds to be names of tensors");
      held.push_back(nb::borrow(value));
    }
    const NamedRequest named(*session->graph(), names, fetches, targets);
    const Session::Request request = named.request();
    std::vector<Feed> feeds;
    feeds.reserve(held.size());
    for (size_t i = 0; i < held.size(); ++i)
      feeds.push_back(
          ToFeed(held[i], RemoveRef(request.feed_ports[i].dtype()), names[i], ThreadsOf(*session)));
    nb::list arrays;
    for (const Tensor& result : Run(*session, request, feeds)) arrays.append(ToArray(result));
    return arrays;
  }

  void Close() {
    std::shared_ptr<Session> session = std::move(session_);
    if (session) WithoutGil([&] { ThrowIfError(std::exchange(session, nullptr)->Close()); });
  }

 private:
  void Load(const std::string& path, const Names& tags, const SessionOptions& options) {
    const StoredModel model({.path = path, .tags = tags});
    session_ = model.Start(options);
    if (const std::optional<MetaGraphDef>& meta = model.meta()) signatures_ = SignaturesOf(*meta);
  }
  void Create(std::string_view graph_def, const SessionOptions& options) {
    session_ = std::make_shared<Session>(options);
    ThrowIfError(
        session_->Create(Decode<GraphDef>(graph_def, Code::kInvalidArgument, "the GraphDef")));
  }

  std::shared_ptr<Session> session_;
  std::map<std::string, SignatureDef> signatures_;
};

// A signature, with its names looked up. Python keeps its session's handle alive.
class BoundSignature {
 public:
  struct Endpoint {
    std::string name;
    nb::str key;         // The name again, for dicts.
    std::string tensor;  // Empty for a sparse or composite tensor.
    DType dtype;
    Shape shape;
  };

  BoundSignature(const SessionHandle& handle, const std::string& name)
      : handle_(handle),
        name_(name),
        inputs_(Endpoints(handle.signatures().at(name).inputs)),
        outputs_(Endpoints(handle.signatures().at(name).outputs)) {}

  const std::vector<Endpoint>& inputs() const { return inputs_; }
  const std::vector<Endpoint>& outputs() const { return outputs_; }

  nb::dict Call(const nb::tuple& positional, const nb::dict& named) {
    const std::shared_ptr<Session> session = handle_.Get();
    if (!request_)
      request_.emplace(*session->graph(), Tensors(inputs_), Tensors(outputs_), Names());
    Session::Request request = request_->request();

    const bool by_position = positional.size() == 1 && inputs_.size() == 1 && named.empty();
    if (!by_position && !positional.empty()) Refuse("takes its inputs by name");
    std::vector<Port> ports;
    std::vector<Feed> feeds;
    ports.reserve(inputs_.size());
    feeds.reserve(inputs_.size());
    const Endpoint* missing = nullptr;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Endpoint& input = inputs_[i];
      const Port port = request.feed_ports[i];
      const nb::handle value = by_position ? PyTuple_GET_ITEM(positional.ptr(), 0)
                                           : PyDict_GetItem(named.ptr(), input.key.ptr());
      if (!value) {
        if (port.node->role() == Role::kPlaceholder) missing = &input;
        continue;
      }
      feeds.push_back(ToFeed(value, input.dtype, input.name, ThreadsOf(*session)));
      const Shape& shape = feeds.back().tensor.shape();
      Require(input.shape.CompatibleWith(shape), "expected '{}' to have the shape {}, got {}",
              input.name, input.shape, shape);
      ports.push_back(port);
    }
    if (named.size() > feeds.size()) RefuseUnknown(named);
    if (missing) Refuse(fmt::format("needs the input '{}'", missing->name));

    request.feed_ports = ports;
    const std::vector<Tensor> results = Run(*session, request, feeds);
    nb::dict arrays;
    for (size_t i = 0; i < results.size(); ++i) arrays[outputs_[i].key] = ToArray(results[i]);
    return arrays;
  }

 private:
  static std::vector<Endpoint> Endpoints(const Map<TensorInfo>& infos) {
    std::vector<Endpoint> endpoints;
    for (const auto& entry : infos) {
      const TensorInfo& info = entry.value;
      endpoints.push_back({entry.key, ToText(entry.key), info.name, RemoveRef(info.dtype),
                           info.tensor_shape ? ToShape(*info.tensor_shape) : Shape::Unknown()});
    }
    std::ranges::sort(endpoints, {}, &Endpoint::name);
    return endpoints;
  }

  static Names Tensors(const std::vector<Endpoint>& endpoints) {
    Names tensors;
    for (const Endpoint& endpoint : endpoints) {
      if (endpoint.tensor.empty()) {
        Fail(Code::kUnimplemented, "'{}' is a sparse or composite tensor; run its parts by name",
             endpoint.name);
      }
      tensors.push_back(endpoint.tensor);
    }
    return tensors;
  }

  [[noreturn]] void Refuse(std::string_view fault) const {
    Names names;
    for (const Endpoint& input : inputs_) names.push_back(input.name);
    const std::string message =
        fmt::format("the signature '{}' {}. Its inputs are: {}", name_, fault,
                    names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
    throw nb::type_error(ToText(message).c_str());
  }

  void RefuseUnknown(const nb::dict& named) const {
    for (const auto item : named) {
      const auto is_named = [&](const Endpoint& input) { return input.key.equal(item.first); };
      if (std::ranges::none_of(inputs_, is_named))
        Refuse(fmt::format("has no input {}", nb::repr(item.first).c_str()));
    }
  }

  const SessionHandle& handle_;
  const std::string name_;
  const std::vector<Endpoint> inputs_, outputs_;
  std::optional<NamedRequest> request_;  // Its nodes are the session's, and go with it.
};

// Each as (name, tensor, dtype, dimensions).
nb::list Describe(const std::vector<BoundSignature::Endpoint>& endpoints) {
  nb::list list;
  for (const auto& [name, key, tensor, dtype, shape] : endpoints) {
    list.append(nb::make_tuple(key, ToText(tensor), ToString(dtype),
                               shape.has_rank() ? std::optional(shape.ToInts()) : std::nullopt));
  }
  return list;
}

void RaiseInPython(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object type =
        nb::module_::import_("runnel.errors").attr("_BY_CODE")[CodeName(error.code())];
    PyErr_SetObject(type.ptr(), ToText(error.what()).ptr());
  }
}

}  // namespace

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's macro.
  ImportNumpy();
  nb::set_leak_warnings(false);  // Daemon threads rightly hold models at exit.
  nb::register_exception_translator(RaiseInPython);
  module.attr("VERSION") = RUNNEL_VERSION;

  nb::class_<SessionHandle>(module, "Session")
      .def(nb::init<const nb::bytes&, bool, const Names&, int, int64_t>())
      .def("run", &SessionHandle::RunByName)
      .def("close", &SessionHandle::Close)
      .def("signature_names", [](const SessionHandle& handle) {
        Names names;
        for (const auto& [name, signature] : handle.signatures()) names.push_back(name);
        return names;
      });

  nb::class_<BoundSignature>(module, "Signature")
      .def(nb::init<const SessionHandle&, const std::string&>(), nb::keep_alive<1, 2>())
      .def("call", &BoundSignature::Call)
      .def("inputs", [](const BoundSignature& bound) { return Describe(bound.inputs()); })
      .def("outputs", [](const BoundSignature& bound) { return Describe(bound.outputs()); });
}

}  // namespace runnel::python
