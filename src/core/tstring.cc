#include "runnel/tstring.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>

namespace runnel {

static_assert(std::endian::native == std::endian::little);

TString& TString::operator=(std::string_view text) {
  if (words_[0] == 0) {
    std::copy(text.begin(), text.end(), Allocate(text.size()));
    return *this;
  }
  // Built aside, because `text` may point into this string.
  TString copy;
  std::copy(text.begin(), text.end(), copy.Allocate(text.size()));
  std::swap(words_, copy.words_);
  return *this;
}

char* TString::Allocate(size_t size) {
  Clear();
  char* data = reinterpret_cast<char*>(words_) + 1;
  if (size > capacity()) {
    data = static_cast<char*>(std::malloc(size + 1));
    if (data == nullptr) throw std::bad_alloc();
    words_[0] = static_cast<uint64_t>(Form::kLarge);
    words_[1] = size;
    words_[2] = std::bit_cast<uint64_t>(data);
  }
  words_[0] |= size << 2;
  data[size] = '\0';
  return data;
}

void TString::AssignView(std::string_view text) {
  Clear();
  words_[0] = text.size() << 2 | static_cast<uint64_t>(Form::kView);
  words_[1] = std::bit_cast<uint64_t>(text.data());
}

void TString::Clear() {
  if (form() == Form::kLarge) std::free(std::bit_cast<char*>(words_[2]));
  std::fill_n(words_, 3, 0);
}

std::string_view TString::DistantView() const {
  if (form() == Form::kOffset)
    return {reinterpret_cast<const char*>(words_) + (words_[0] >> 32),
            (words_[0] & 0xffffffff) >> 2};
  return {std::bit_cast<const char*>(words_[form() == Form::kLarge ? 2 : 1]), words_[0] >> 2};
}

size_t TString::capacity() const {
  if (form() == Form::kSmall) return kSmallCapacity;
  return form() == Form::kLarge ? words_[1] : 0;
}

}  // namespace runnel
