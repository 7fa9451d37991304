#include "graph/op.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "graph/signature.h"

namespace runnel {
namespace {

const OpFamily* first_family = nullptr;

}  // namespace

OpFamily::OpFamily(std::span<const Op> ops) noexcept
    : ops_(ops), next_(std::exchange(first_family, this)) {}

class OpIndex {
 public:
  struct Entry {
    const Op* op = nullptr;
    std::once_flag parsed;
    std::unique_ptr<OpType> type;
  };

  // Never destroyed: sessions may outlive static destructors.
  static std::unordered_map<std::string_view, Entry>& Entries() {
    static auto* const entries = [] {
      auto* index = new std::unordered_map<std::string_view, Entry>;
      for (const OpFamily* family = first_family; family != nullptr; family = family->next_) {
        for (const Op& op : family->ops_)
          (*index)[op.signature.substr(0, op.signature.find('('))].op = &op;
      }
      return index;
    }();
    return *entries;
  }
};

const OpType* FindOp(std::string_view name) {
  const auto found = OpIndex::Entries().find(name);
  if (found == OpIndex::Entries().end()) return nullptr;
  OpIndex::Entry& entry = found->second;
  std::call_once(entry.parsed, [&] {
    entry.type = std::make_unique<OpType>(OpType{*entry.op, ParseSignature(entry.op->signature)});
    OpDef& def = entry.type->def;
    def.summary = entry.op->summary;
    const auto has_state = [](const OpDef::Arg& arg) {
      return arg.is_ref || arg.type == DType::kResource;
    };
    def.is_stateful = entry.op->Has(kStateful) ||
                      (def.input_arg.empty() && std::ranges::any_of(def.output_arg, has_state));
  });
  return entry.type.get();
}

void FailUnknownOp(std::string_view name) {
  Fail(Code::kNotFound, "Runnel does not have the op '{}'{}", name, Suggestion(name, OpNames()));
}

std::vector<std::string_view> OpNames() {
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : OpIndex::Entries()) {
    if (!name.starts_with('_')) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace runnel
