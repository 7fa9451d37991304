// Summaries for TensorBoard, and the clock that dates them.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cmath>
#include <mutex>
#include <unordered_set>

#include "format/events.h"
#include "format/records.h"
#include "ops/file_access.h"
#include "ops/gradient.h"
#include "ops/strings.h"
#include "runnel/node.h"

namespace runnel {
namespace {

double Now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void RunScalar(Context& x) {
  std::string summary;
  for (int64_t i = 0; i < x.in(0).count(); ++i)
    summary += ScalarSummary(x.in<TString>(0)[i].view(),
                             static_cast<float>(x.in(1).View({}, i).ToDouble()));
  *x.out<TString>() = summary;
}

void RunHistogram(Context& x) {
  constexpr int64_t kGroup = 512;
  Histogram histogram;
  Dispatch(Reals{}, x.in(1).dtype(), [&]<class T> {
    double values[kGroup];
    for (int64_t first = 0; first < x.in(1).count(); first += kGroup) {
      const std::span group(values, std::min(kGroup, x.in(1).count() - first));
      std::copy_n(x.in<T>(1) + first, group.size(), values);
      for (const double value : group)
        Require(std::isfinite(value), "a histogram cannot hold {}", value);
      histogram.Add(group);
    }
  });
  *x.out<TString>() = HistogramSummary(TextOf(x.in(0)), histogram);
}

void RunMerge(Context& x) {
  std::string merged;
  std::unordered_set<std::string_view> tags;
  for (int i = 0; i < x.call().arity(); ++i) {
    for (const TString& summary : x.in(i).flat<TString>()) {
      for (const std::string_view tag : SummaryTags(summary.view()))
        Require(tag.empty() || tags.insert(tag).second, "two summaries have the tag '{}'", tag);
      merged += summary.view();
    }
  }
  *x.out<TString>() = merged;
}

// Each event goes to the file at once, so there is no queue to flush or to lose. Thread-safe.
class SummaryWriter : public Object {
 public:
  // Does nothing if it is open.
  void Open(std::string_view folder, std::string_view suffix) {
    const std::lock_guard lock(mutex_);
    if (file_) return;
    Require(!folder.empty(), "the folder for summaries must not be empty");
    static std::atomic<int64_t> serial;
    char host[HOST_NAME_MAX + 1] = {};
    gethostname(host, HOST_NAME_MAX);
    const double now = Now();
    auto file = std::make_unique<AppendedFile>(
        fmt::format("{}/events.out.tfevents.{:010}.{}.{}.{}{}{}", folder, static_cast<int64_t>(now),
                    host, getpid(), serial++, suffix.starts_with('.') ? "" : ".", suffix));
    file->Write(FrameRecord(VersionEvent(now)));
    file_ = std::move(file);
  }

  void Write(int64_t step, std::string_view summary) {
    const std::string record = FrameRecord(SummaryEvent(Now(), step, summary));

    const auto lock = LockOpen();
    file_->Write(record);
  }

  void Flush() { LockOpen(); }

  void Close() {
    const auto lock = LockOpen();
    file_.reset();
  }

 private:
  std::unique_lock<std::mutex> LockOpen() {
    std::unique_lock lock(mutex_);
    if (!file_)
      Fail(Code::kNotFound, "the summary writer has not been created, or has been closed");
    return lock;
  }

  std::mutex mutex_;
  std::unique_ptr<AppendedFile> file_;
};

SummaryWriter& WriterOf(const Context& x) {
  return x.in(0).object<SummaryWriter>("summary writer");
}

Lowered LowerWriter(Builder& b, const Call& c) {
  if (c.String("shared_name") == kAnonymousName) return {};
  return b.Constant(Tensor::OfObject(
      DType::kResource,
      c.environment->resources.Get<SummaryWriter>(c.String("container"), ResourceName(c))));
}

constexpr Op kOps[] = {
    {.signature = "Timestamp() -> (ts: float64)",
     .summary = "The seconds since 1970.",
     .shape = ScalarShapes,
     .run = [](Context& x) { *x.out<double>() = Now(); },
     .gradient = NoGradient,
     .traits = kStateful | kReadOnly},
    {.signature = "ScalarSummary(tags: string, values: T) -> (summary: string) {T: reals}",
     .summary = "An encoded summary with a number for each tag.",
     .shape =
         [](Call& c) {
           Unify(c.shape(0), c.shape(1));
           c.out() = Shape();
         },
     .run = RunScalar,
     .gradient = NoGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature =
         "HistogramSummary(tag: string, values: T) -> (summary: string) {T: reals = float32}",
     .summary = "An encoded summary with a histogram of some finite values.",
     .shape =
         [](Call& c) {
           c.ShapeOfRank(0, 0);
           c.out() = Shape();
         },
     .run = RunHistogram,
     .gradient = NoGradient,
     .traits = kAnyRank | kWidensHalves},
    {.signature = "TensorSummary(tensor: T) -> (summary: string) {description: string = '', "
                  "labels: list(string) = [], display_name: string = ''}",
     .summary = "An encoded summary with a whole tensor, under the node's name.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) {
           *x.out<TString>() = UntaggedTensorSummary(x.call().origin->name(), x.in(0));
         },
     .gradient = NoGradient,
     .traits = kStateful | kReadOnly | kAnyRank},
    {.signature = "TensorSummaryV2(tag: string, tensor: T, serialized_summary_metadata: string) -> "
                  "(summary: string)",
     .summary = "An encoded summary with a whole tensor, under a tag; the metadata says how "
                "TensorBoard shows it.",
     .shape = ScalarShapes,
     .run =
         [](Context& x) {
           *x.out<TString>() = TensorSummary(TextOf(x.in(0)), x.in(1), TextOf(x.in(2)));
         },
     .gradient = NoGradient,
     .traits = kAnyRank},
    {.signature = "MergeSummary(inputs: N*string) -> (summary: string)",
     .summary = "One encoded summary with the values of many, whose tags must differ.",
     .shape = ScalarShapes,
     .run = RunMerge,
     .traits = kAnyRank},
    {.signature =
         "SummaryWriter() -> (writer: resource) {shared_name: string = '', container: string = ''}",
     .summary = "A handle to a writer of summaries.",
     .shape = ScalarShapes,
     .lower = LowerWriter,
     .run = [](Context& x) { *x.out<Handle>() = std::make_shared<SummaryWriter>(); },
     .traits = kStateful},
    {.signature = "CreateSummaryFileWriter(writer: resource, logdir: string, max_queue: int32, "
                  "flush_millis: int32, filename_suffix: string)",
     .summary = "Starts a file of events in `logdir` for a writer.",
     .run =
         [](Context& x) {
           const FilePermit permit(SourceOf(x));
           WriterOf(x).Open(TextOf(x.in(1)), TextOf(x.in(4)));
         },
     .traits = kStateful},
    {.signature =
         "WriteScalarSummary(writer: resource, step: int64, tag: string, value: T) {T: reals}",
     .summary = "Writes a number under a tag, for a step.",
     .run =
         [](Context& x) {
           WriterOf(x).Write(
               x.in(1).ToInt(),
               ScalarSummary(TextOf(x.in(2)), static_cast<float>(x.in(3).ToDouble())));
         },
     .traits = kStateful | kWidensHalves},
    {.signature = "WriteSummary(writer: resource, step: int64, tensor: T, tag: string, "
                  "summary_metadata: string)",
     .summary =
         "Writes a tensor under a tag, for a step; the metadata says how TensorBoard shows it.",
     .run =
         [](Context& x) {
           WriterOf(x).Write(x.in(1).ToInt(),
                             TensorSummary(TextOf(x.in(3)), x.in(2), TextOf(x.in(4))));
         },
     .traits = kStateful},
    {.signature = "FlushSummaryWriter(writer: resource)",
     .summary = "Checks that a writer is open; what it was given is in its file already.",
     .run = [](Context& x) { WriterOf(x).Flush(); },
     .traits = kStateful},
    {.signature = "CloseSummaryWriter(writer: resource)",
     .summary = "Closes a writer's file.",
     .run = [](Context& x) { WriterOf(x).Close(); },
     .traits = kStateful},
};
const OpFamily kFamily(kOps);

}  // namespace
}  // namespace runnel
