// RE2 is loaded at first need, and not linked. Its symbols have no versions, and a host may export
// another release's, as TensorFlow for Python does. Linked, RE2 would call a mixture of the two.
// The file is Runnel's own copy, which the loader finds along this object's run path.
#include "format/regex.h"

#include <dlfcn.h>
#include <re2/re2.h>

#include "core/error.h"

namespace runnel {
namespace {

using re2::StringPiece;

constexpr const char* kDestructor = "_ZN3re23RE2D1Ev";

class Re2Library {
 public:
  static const Re2Library& Get() {
    static const Re2Library library;
    return library;
  }

  void (*construct)(void* memory, const StringPiece& pattern, const RE2::Options& options);
  void (*destroy)(const RE2* compiled);
  decltype(&RE2::FullMatchN) match;
  decltype(&RE2::Replace) replace_first;
  decltype(&RE2::GlobalReplace) replace_all;

 private:
  Re2Library() {
    // Deep binding also passes over a host's allocator, so it is asked for only if there is a
    // clash. dlopen() would do, but the sanitizers' version of it aborts on that flag.
    const int binding = dlsym(RTLD_DEFAULT, kDestructor) ? RTLD_DEEPBIND : 0;
    void* library = dlmopen(LM_ID_BASE, RUNNEL_RE2_NAME, RTLD_NOW | RTLD_LOCAL | binding);
    const auto bind = [&]<class F>(F& function, const char* symbol) {
      function = library ? reinterpret_cast<F>(dlsym(library, symbol)) : nullptr;
      if (!function) Fail(Code::kUnimplemented, "regular expressions need RE2: {}", dlerror());
    };
    bind(construct, "_ZN3re23RE2C1ERKNS_11StringPieceERKNS0_7OptionsE");
    bind(destroy, kDestructor);
    bind(match, "_ZN3re23RE210FullMatchNERKNS_11StringPieceERKS0_PKPKNS0_3ArgEi");
    bind(replace_first,
         "_ZN3re23RE27ReplaceEPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKS0_RKNS_"
         "11StringPieceE");
    bind(replace_all,
         "_ZN3re23RE213GlobalReplaceEPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEERKS0_"
         "RKNS_11StringPieceE");
  }
};

struct Compiled {
  explicit Compiled(std::string_view pattern) {
    RE2::Options options;
    options.set_log_errors(false);
    Re2Library::Get().construct(memory, pattern, options);
  }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() { Re2Library::Get().destroy(get()); }

  const RE2* get() const { return reinterpret_cast<const RE2*>(memory); }

  alignas(RE2) std::byte memory[sizeof(RE2)];
};

}  // namespace

Regex::Regex(std::string_view pattern) {
  const auto compiled = std::make_shared<Compiled>(pattern);
  compiled_ = {compiled, compiled->get()};
  Require(compiled_->ok(), "'{}' is not a regular expression: {}", pattern, compiled_->error());
}

bool Regex::MatchesAll(std::string_view text) const {
  return Re2Library::Get().match(text, *compiled_, nullptr, 0);
}

void Regex::Replace(std::string& text, std::string_view rewrite, bool every_match) const {
  if (every_match) {
    Re2Library::Get().replace_all(&text, *compiled_, rewrite);
  } else {
    Re2Library::Get().replace_first(&text, *compiled_, rewrite);
  }
}

}  // namespace runnel
