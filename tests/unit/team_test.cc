#include "core/team.h"

#include <gtest/gtest.h>

#include <stdexcept>

#include "core/thread_pool.h"

namespace runnel {
namespace {

constexpr int kMost = 4, kTries = 200;

TEST(Team, EachMemberSeesWhatAllWroteBeforeAMeeting) {
  const ComputeScope scope(kMost);
  for (int i = 0; i < kTries; ++i) {
    int written[2][kMost] = {};
    RunAsTeam(kMost, 1e6, [&](TeamMember& member) {
      for (int turn = 1; turn < 10; ++turn) {
        written[turn % 2][member.index()] = turn;
        member.Arrive();
        member.AwaitOthers();
        for (int k = 0; k < member.team_size(); ++k) EXPECT_EQ(written[turn % 2][k], turn);
      }
    });
    EXPECT_EQ(written[1][0], 9);
  }
}

TEST(Team, AMemberThatThrowsHoldsNobodyUp) {
  const ComputeScope scope(kMost);
  const auto body = [](TeamMember& member) {
    if (member.index() == 0) throw std::runtime_error("gone");
    member.Arrive();
    member.AwaitOthers();
  };
  for (int i = 0; i < kTries; ++i) EXPECT_THROW(RunAsTeam(kMost, 1e6, body), std::runtime_error);
}

}  // namespace
}  // namespace runnel
