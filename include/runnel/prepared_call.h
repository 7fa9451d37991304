#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runnel/session.h"

namespace runnel {

// A run of fixed shapes, from and into the caller's memory, for threads that must not wait.
//
// Once it has run twice, Run() neither allocates nor takes a lock, as long as the graph holds only
// numbers in shapes that do not depend on data. The exceptions are variables: one that the call
// writes is locked for the write, and an assignment from elsewhere to one that it reads makes it
// compile again. A run on a GPU does both.
//
// Use it on one thread at a time, and delete it before its session.
class PreparedCall {
 public:
  struct Feed {
    Port port;
    Shape shape;
  };

  // Compiles the plan. If `memory` names a GPU, all the feeds and fetches are in its memory.
  static Status Create(Session* session, std::span<const Feed> feeds, std::span<const Port> fetches,
                       std::span<const Node* const> targets, std::unique_ptr<PreparedCall>* call,
                       std::string_view memory = {});
  ~PreparedCall();

  // Each of `feeds` has its elements in row-major order, and each of `fetches` room for
  // `capacities[i]` bytes. A fetch that does not fit is OUT_OF_RANGE, and is not written.
  Status Run(const void* const* feeds, void* const* fetches, const size_t* capacities);

  // As far as the plan knows them; after a run, as they were in that run.
  const std::vector<Shape>& fetch_shapes() const;

 private:
  struct State;

  explicit PreparedCall(std::unique_ptr<State> state);

  const std::unique_ptr<State> state_;
};

}  // namespace runnel
