#include "runnel/message_io.h"

#include "format/codec.h"

namespace runnel {

template <class M>
std::string SerializeAsString(const M& message) {
  return Encode(message);
}

template <class M>
Status ParseFromString(std::string_view bytes, M* message) {
  return Catching([&] {
    Required(message, "message") = Decode<M>(bytes, Code::kInvalidArgument, "the message");
  });
}

template <class M>
Status ParseFromText(std::string_view text, M* message) {
  return Catching([&] {
    Required(message, "message") = DecodeText<M>(text, Code::kInvalidArgument, "the text");
  });
}

Status ReadGraphDef(const std::string& path, GraphDef* def) {
  return Catching([&] { Required(def, "def") = ReadMessageFile<GraphDef>(path); });
}

#define RUNNEL_MESSAGE(M)                           \
  template std::string SerializeAsString(const M&); \
  template Status ParseFromString(std::string_view, std::add_pointer_t<M>)
RUNNEL_MESSAGE(AttrValue);
RUNNEL_MESSAGE(ConfigProto);
RUNNEL_MESSAGE(FunctionDef);
RUNNEL_MESSAGE(GraphDef);
RUNNEL_MESSAGE(MetaGraphDef);
RUNNEL_MESSAGE(NodeDef);
RUNNEL_MESSAGE(RunMetadata);
RUNNEL_MESSAGE(RunOptions);
RUNNEL_MESSAGE(TensorProto);
template Status ParseFromText(std::string_view, FunctionDef*);
template Status ParseFromText(std::string_view, GraphDef*);

}  // namespace runnel
