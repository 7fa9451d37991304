#include "c_api/handles.h"
#include "format/codec.h"

const char* TF_Version() { return RUNNEL_TENSORFLOW_VERSION; }

TF_Buffer* TF_GetAllOpList() {
  return runnel::Guarded(nullptr, [] {
    runnel::OpList list;
    for (const std::string_view name : runnel::OpNames())
      list.op.push_back(runnel::FindOp(name)->def);
    const std::string bytes = Encode(list);
    return TF_NewBufferFromString(bytes.data(), bytes.size());
  });
}
