#include "format/codec.h"

#include <strings.h>

#include <filesystem>

#include "core/file.h"
#include "format/text.h"
#include "format/wire.h"

namespace runnel {

namespace {

// Whether the bytes end in the middle of one of their outermost fields.
bool IsCutShort(std::string_view bytes) {
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) reader.skip();
  } catch (const protozero::exception& error) {
    return dynamic_cast<const protozero::end_of_buffer_exception*>(&error) != nullptr;
  }
  return false;
}

template <class M>
void SetSource(M& message, const Source& source) {
  if constexpr (requires { message.source; }) {
    message.source = source;
  } else if constexpr (RepeatedField<M>) {
    if constexpr (MessageType<typename M::value_type>) {
      for (auto& element : message) SetSource(element, source);
    }
  } else if constexpr (MessageType<M>) {
    M::Fields(message, [&](uint32_t, std::string_view, auto& field) { SetSource(field, source); });
  }
}

template <MessageType M>
M From(std::string folder, M message) {
  SetSource(message, std::make_shared<const std::string>(std::move(folder)));
  return message;
}

}  // namespace

FunctionDef FromLazy(const LazyFunctionDef& lazy) {
  auto def = ParseWire<FunctionDef>(lazy.unknown_fields, Code::kInvalidArgument, "its body");
  def.signature = lazy.signature;
  SetSource(def, lazy.source);
  return def;
}

template <MessageType M>
M Decode(std::string_view bytes, Code code, std::string_view what) {
  return From("", ParseWire<M>(bytes, code, what));
}

template <MessageType M>
M DecodeText(std::string_view text, Code code, std::string_view what) {
  return From("", ParseText<M>(text, code, what));
}

template <MessageType M>
std::string Encode(const M& message) {
  return wire::WriteMessage(message);
}

template <MessageType M>
M ReadMessageFile(const std::string& path) {
  const File file(path);
  const Tensor bytes(DType::kUint8, {file.size()});
  file.Read(0, file.size(), bytes.data());
  const std::string_view contents(bytes.data<char>(), bytes.count());
  const std::string what = fmt::format("'{}'", path);
  const bool text = strcasecmp(std::filesystem::path(path).extension().c_str(), ".pbtxt") == 0;
  const Code code = !text && IsCutShort(contents) ? Code::kOutOfRange : Code::kDataLoss;
  std::error_code gone;  // Then it has no folder.
  return From(std::filesystem::canonical(
                  std::filesystem::absolute(LocalPath(path), gone).parent_path(), gone),
              text ? ParseText<M>(contents, code, what) : ParseWire<M>(contents, code, what));
}

#define RUNNEL_MESSAGE(M)                                      \
  template M Decode(std::string_view, Code, std::string_view); \
  template std::string Encode(const M&)
RUNNEL_MESSAGE(AssetFileDef);
RUNNEL_MESSAGE(AttrValue);
RUNNEL_MESSAGE(ConfigProto);
RUNNEL_MESSAGE(FunctionDef);
RUNNEL_MESSAGE(GraphDef);
RUNNEL_MESSAGE(LazyFunctionDef);
RUNNEL_MESSAGE(MetaGraphDef);
RUNNEL_MESSAGE(NameAttrList);
RUNNEL_MESSAGE(NodeDef);
RUNNEL_MESSAGE(OpDef);
RUNNEL_MESSAGE(OpList);
RUNNEL_MESSAGE(RunMetadata);
RUNNEL_MESSAGE(RunOptions);
RUNNEL_MESSAGE(SavedModelDef);
RUNNEL_MESSAGE(TensorProto);
RUNNEL_MESSAGE(TensorShapeProto);
RUNNEL_MESSAGE(VariableDef);
RUNNEL_MESSAGE(VersionDef);
template FunctionDef DecodeText(std::string_view, Code, std::string_view);
template GraphDef DecodeText(std::string_view, Code, std::string_view);
template GraphDef ReadMessageFile(const std::string&);
template SavedModelDef ReadMessageFile(const std::string&);

}  // namespace runnel
