#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace runnel {

// An element of a string tensor, in TF_TString's layout, which bindings hard-code: 24 bytes whose
// lowest two bits give the form. All zeros is the empty string. Little-endian only.
class TString {
 public:
  enum class Form : uint8_t { kSmall = 0, kLarge = 1, kOffset = 2, kView = 3 };

  TString() = default;
  explicit TString(std::string_view text) { *this = text; }
  TString(const TString& other) { *this = other; }
  TString& operator=(const TString& other) {
    if (this == &other) return *this;
    if (form() != Form::kSmall || other.form() != Form::kSmall) return *this = other.view();
    for (int i = 0; i < 3; ++i) words_[i] = other.words_[i];
    return *this;
  }
  TString& operator=(std::string_view text);
  ~TString() {
    if (form() == Form::kLarge) Clear();
  }

  // Makes it a string of `size` bytes, and returns them for the caller to write.
  char* Allocate(size_t size);
  // Refers to `text` without owning it.
  void AssignView(std::string_view text);
  void Clear();

  Form form() const { return static_cast<Form>(words_[0] & 3); }
  std::string_view view() const {
    return form() == Form::kSmall ? std::string_view(reinterpret_cast<const char*>(words_) + 1,
                                                     (words_[0] & 0xff) >> 2)
                                  : DistantView();
  }
  size_t capacity() const;

  friend bool operator==(const TString& a, const TString& b) { return a.view() == b.view(); }

 private:
  static constexpr size_t kSmallCapacity = 22;

  std::string_view DistantView() const;

  // Small:  size and form in one byte, then the text and a NUL.
  // Large:  size and form, capacity, pointer from malloc.
  // Offset: size and form in 32 bits, then the text's distance from this object in 32 bits.
  // View:   size and form, pointer.
  uint64_t words_[3] = {};
};

static_assert(sizeof(TString) == 24);

}  // namespace runnel
