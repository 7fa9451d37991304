#include "c_api/handles.h"
#include "format/api_def.h"
#include "format/codec.h"

using namespace runnel;

struct TF_ApiDefMap {
  std::map<std::string, ApiDef, std::less<>> defs;
  bool read = false;
};

TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status) {
  return Guarded(status, [&] {
    auto map = std::make_unique<TF_ApiDefMap>();
    for (const OpDef& op :
         Decode<OpList>(Bytes(op_list, "op_list"), Code::kInvalidArgument, "the OpList").op)
      map->defs[op.name] = ApiDef::Of(op);
    return map.release();
  });
}

void TF_DeleteApiDefMap(TF_ApiDefMap* map) { delete map; }

void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length, TF_Status* status) {
  Guarded(status, [&] {
    if (Required(map, "map").read)
      Fail(Code::kFailedPrecondition, "nothing can be put in the map once it has been read");
    for (const ApiDef& changes : ParseApiDefs(Bytes(text, length))) {
      if (const auto found = map->defs.find(changes.graph_op_name); found != map->defs.end())
        found->second.Amend(changes);
    }
  });
}

TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* name, size_t length, TF_Status* status) {
  return Guarded(status, [&] {
    Required(map, "map").read = true;
    const auto found = map->defs.find(Bytes(name, length));
    return found == map->defs.end() ? nullptr : NewBuffer(found->second.Serialize());
  });
}
