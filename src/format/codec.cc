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

template AssetFileDef Decode(std::string_view, Code, std::string_view);
template ConfigProto Decode(std::string_view, Code, std::string_view);
template FunctionDef Decode(std::string_view, Code, std::string_view);
template GraphDef Decode(std::string_view, Code, std::string_view);
template TensorProto Decode(std::string_view, Code, std::string_view);
template GraphDef DecodeText(std::string_view, Code, std::string_view);
template std::string Encode(const AttrValue&);
template std::string Encode(const GraphDef&);
template std::string Encode(const MetaGraphDef&);
template std::string Encode(const NameAttrList&);
template std::string Encode(const OpList&);
template std::string Encode(const TensorProto&);
template GraphDef ReadMessageFile(const std::string&);
template SavedModelDef ReadMessageFile(const std::string&);

}  // namespace runnel
