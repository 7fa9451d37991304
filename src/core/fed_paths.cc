#include "core/fed_paths.h"

#include <fnmatch.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "core/file.h"

namespace runnel {
namespace {

namespace fs = std::filesystem;

// What TensorFlow's savers and summary writers add to a path. A saver works in a folder beside it.
constexpr const char* kOwnSuffixes[] = {".index", ".data-*", "_temp*", "_temp*/*",
                                        "/events.out.tfevents.*"};
// Any file's name may be extended; a folder's may not, since that would open all of it.
constexpr const char* kNameSuffix = "[._-]*";

bool Matches(const char* pattern, const std::string& path) {
  return fnmatch(pattern, path.c_str(), FNM_PATHNAME) == 0;
}

int64_t StepsUp(const fs::path& path) { return std::count(path.begin(), path.end(), ".."); }

// Whether what follows `fed` in `path` stays beside it.
bool Extends(const std::string& path, std::string_view fed) {
  const std::string suffix = path.substr(fed.size());
  const auto fits = [&](const char* pattern) { return Matches(pattern, suffix); };
  if (!std::ranges::any_of(kOwnSuffixes, fits) && (fed.ends_with('/') || !fits(kNameSuffix)))
    return false;
  if (StepsUp(path) > StepsUp(fed)) return false;
  const size_t slash = path.find('/', fed.size() + 1);
  std::error_code absent;
  return !fs::is_symlink(path, absent) && !fs::is_symlink(path.substr(0, slash), absent);
}

bool Covers(const FedPaths::Strings& fed, const std::string& path, Access access) {
  if (fed.all.contains(path)) return true;
  for (size_t end = 0; (end = path.find_first_of("._-/", end + 1)) != std::string::npos;) {
    const std::string_view start(path.data(), end);
    if (fed.all.contains(start) && Extends(path, start)) return true;
  }
  return access == Access::kRead && std::ranges::any_of(fed.patterns, [&](std::string_view glob) {
           return Matches(std::string(glob).c_str(), path) && StepsUp(path) == StepsUp(glob);
         });
}

}  // namespace

const FedPaths::Shares& FedPaths::Own() const {
  if (kept_) return *kept_;
  std::call_once(gathered_, [&] {
    const auto strings = std::make_shared<Strings>();
    for (const Tensor* feed : feeds_) {
      if (!*feed || feed->dtype() != DType::kString) continue;
      for (const TString& element : feed->flat<TString>()) {
        const std::string_view path = WithoutScheme(element.view());
        if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != std::string::npos)
          continue;
        const auto [kept, added] = strings->all.emplace(path);
        if (added && HasWildcards(path)) strings->patterns.emplace_back(*kept);
      }
    }
    if (!strings->all.empty()) shares_.push_back(strings);
  });
  return shares_;
}

bool FedPaths::Cover(const std::string& path, Access access) const {
  return std::ranges::any_of(Own(), [&](const auto& fed) { return Covers(*fed, path, access); }) ||
         (outer_ && outer_->Cover(path, access));
}

void FedPaths::AddTo(Shares& shares) const {
  for (const auto& share : Own()) {
    if (std::ranges::count(shares, share) == 0) shares.push_back(share);
  }
  if (outer_) outer_->AddTo(shares);
}

}  // namespace runnel
