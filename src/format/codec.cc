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

}  // namespace

template <MessageType M>
M Decode(std::string_view bytes, Code code, std::string_view what) {
  return ParseWire<M>(bytes, code, what);
}

template <MessageType M>
M DecodeText(std::string_view text, Code code, std::string_view what) {
  return ParseText<M>(text, code, what);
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
  return text ? ParseText<M>(contents, Code::kDataLoss, what)
              : ParseWire<M>(contents, IsCutShort(contents) ? Code::kOutOfRange : Code::kDataLoss,
                             what);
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
