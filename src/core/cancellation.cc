#include "core/cancellation.h"

#include "core/callers.h"
#include "core/error.h"

namespace runnel {
namespace {

constexpr RunContext kNoRun;
constinit thread_local const RunContext* current = &kNoRun;

}  // namespace

CancellationManager::CancellationManager(CancellationManager* parent) : parent_(parent) {
  if (parent == nullptr) return;
  parent_token_ = parent->get_cancellation_token();
  if (!parent->RegisterCallback(parent_token_, [this] { StartCancel(); })) StartCancel();
}

CancellationManager::~CancellationManager() {
  if (parent_) parent_->DeregisterCallback(parent_token_);
  StartCancel();
}

void CancellationManager::StartCancel() {
  const std::lock_guard lock(mutex_);
  cancelled_.store(true, std::memory_order_release);
  for (const auto& [token, callback] : std::exchange(callbacks_, {})) callback();
}

bool CancellationManager::RegisterCallback(CancellationToken token, CancelCallback callback) {
  const std::lock_guard lock(mutex_);
  if (!IsCancelled()) callbacks_[token] = std::move(callback);
  return !IsCancelled();
}

bool CancellationManager::DeregisterCallback(CancellationToken token) {
  const std::lock_guard lock(mutex_);
  callbacks_.erase(token);
  return !IsCancelled();
}

const RunContext& RunContext::Current() { return *current; }

RunContext::Use::Use(const RunContext& context) : saved_(std::exchange(current, &context)) {}

RunContext::Use::~Use() { current = saved_; }

void ThrowIfStopped() {
  YieldToFork();
  const RunContext& run = *current;
  if (run.closing && run.closing->IsCancelled())
    Fail(Code::kCancelled, "the session has been closed");
  if (run.cancellation && run.cancellation->IsCancelled())
    Fail(Code::kCancelled, "the run was cancelled");
  if (run.deadline != Deadline::max() && Deadline::clock::now() >= run.deadline)
    Fail(Code::kDeadlineExceeded, "the run did not end within its timeout");
}

}  // namespace runnel
