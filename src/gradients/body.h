#pragma once

#include "gradients/draft_writer.h"

namespace runnel {

// A function as a draft. Its gradients are built in the same draft, which is then cut in two: a
// forward function that also returns what the gradients need, and a backward one that takes it.
class Body {
 public:
  // `arguments` give the parameters' types and shapes.
  Body(Differentiation& shared, const NameAttrList& callee, const Values& arguments);

  // Sets `seeds` to a new parameter for each gradient of a result that is not null, and `gradients`
  // to those of the parameters that are wanted.
  void Differentiate(const Values& result_gradients, const std::vector<bool>& wanted);

  // The forward function's values, parameters too, that the backward one must be given. With
  // `repeat`, it computes again whatever does not depend on state.
  Values Saved(bool repeat);

  WrittenFunction WriteForward();
  // It takes `seeds` and then `saved`, and returns the gradients that are not null.
  WrittenFunction WriteBackward(const Values& saved);

  Draft draft;
  Values parameters, results;
  Values seeds, gradients;

 private:
  Body(Differentiation& shared, const Function& function, const Values& arguments);

  const Function& function_;
  std::vector<DraftCall*> effects_;
};

// `a`, then `b`.
Values Joined(Values a, const Values& b);
// Those that are not null.
Values Present(Values values);

}  // namespace runnel
