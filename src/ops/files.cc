// Whole files as strings.
#include "core/file.h"
#include "ops/file_access.h"
#include "ops/strings.h"

namespace runnel {
namespace {

void ScalarsInAndOut(Call& c) {
  for (int i = 0; i < c.arity(); ++i) c.ShapeOfRank(i, 0);
  ScalarShapes(c);
}

void RunRead(Context& x) {
  const File file{std::string(TextOf(x.in(0)))};
  file.Read(0, file.size(), x.out<TString>()->Allocate(file.size()));
}

void RunWrite(Context& x) {
  ReplacingFile file{std::string(TextOf(x.in(0)))};
  file.Write(TextOf(x.in(1)));
  file.CommitLazily();
}

void RunMatch(Context& x) {
  std::vector<std::string> paths;
  for (const TString& pattern : x.in(0).flat<TString>())
    std::ranges::move(MatchingPaths(std::string(pattern.view())), std::back_inserter(paths));
  std::ranges::sort(paths);
  std::ranges::copy(paths, x.Allocate(0, {std::ssize(paths)}).data<TString>());
}

constexpr Op kOps[] = {
    {.signature = "ReadFile(filename: string) -> (contents: string)",
     .summary = "The contents of a file.",
     .shape = ScalarsInAndOut,
     .run = WithFiles<RunRead>,
     .traits = kStateful | kReadOnly | kAnyRank},
    {.signature = "WriteFile(filename: string, contents: string)",
     .summary = "Replaces a file in one step, and makes its folders if they are missing.",
     .shape = ScalarsInAndOut,
     .run = WithFiles<RunWrite>,
     .traits = kStateful | kAnyRank},
    {.signature = "MatchingFiles(pattern: string) -> (filenames: string)",
     .summary = "The paths that match any of some patterns with *, ? and [], sorted.",
     .shape =
         [](Call& c) {
           Require(c.shape(0).rank() <= 1,
                   "expected a pattern or a vector of them, got the shape {}", c.shape(0));
           c.out() = Shape::OfRank(1);
         },
     .run = WithFiles<RunMatch>,
     .traits = kStateful | kReadOnly | kAllocates | kAnyRank},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
