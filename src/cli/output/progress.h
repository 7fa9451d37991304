#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <string>

#include "cli/output/readable.h"

namespace runnel::cli {

// A bar on standard error, if that is a terminal and the job takes long enough to need one. It
// leaves nothing behind.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted) : wanted_(wanted && isatty(STDERR_FILENO) == 1) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

  // `fraction` is negative if it is not known.
  void Update(int64_t rows, double fraction) {
    if (!wanted_) return;
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (seconds < due_) return;
    due_ = seconds + kInterval;
    shown_ = true;
    std::string line =
        fmt::format("{} rows, {} a second", Grouped(rows),
                    Grouped(static_cast<int64_t>(static_cast<double>(rows) / seconds)));
    if (fraction > 0) {
      const int64_t left = std::llround(seconds * (1 - fraction) / fraction);
      line = fmt::format("[{:{}}] {:3.0f}%  {}, {}:{:02} left",
                         std::string(static_cast<size_t>(fraction * kWidth), '='), kWidth,
                         100 * fraction, line, left / 60, left % 60);
    }
    fmt::print(stderr, "\r{}\x1b[K", line);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double kInterval = 0.1;
  static constexpr int kWidth = 20;

  bool wanted_, shown_ = false;
  Clock::time_point start_ = Clock::now();
  double due_ = 2 * kInterval;
};

}  // namespace runnel::cli
