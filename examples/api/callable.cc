// A callable looks its names up once, and then takes tensors by position.
#include "check.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"

using namespace runnel;

int main() {
  const Scope root = Scope::NewRootScope();
  const ops::Placeholder x(root.WithOpName("x"), DT_FLOAT);
  const ops::MatMul y(root.WithOpName("y"), x, {{1.F, 2.F}, {3.F, 4.F}});

  const ClientSession session(root);
  ClientSession::CallableHandle callable = 0;
  Check(session.MakeCallable({.feed = {"x"}, .fetch = {"y"}}, &callable));
  const Tensor row(DT_FLOAT, {1, 2});
  for (const float value : {1.F, 2.F}) {
    row.matrix<float>().setConstant(value);
    std::vector<Tensor> out;
    Check(session.RunCallable(callable, {row}, &out, nullptr));
    std::cout << out[0].DebugString() << '\n';
  }
  Check(session.ReleaseCallable(callable));
}
