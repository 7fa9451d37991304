// A partial run stops half-way, so that the caller can look at a result before it feeds the rest.
#include "check.h"
#include "runnel/ops.h"
#include "runnel/session.h"

using namespace runnel;

int main() {
  const Scope root = Scope::NewRootScope();
  const ops::Placeholder x(root.WithOpName("x"), DT_FLOAT);
  const ops::Placeholder gain(root.WithOpName("gain"), DT_FLOAT);
  const ops::Square square(root.WithOpName("square"), x);
  const ops::Mul result(root.WithOpName("result"), square, gain);
  GraphDef def;
  Check(root.ToGraphDef(&def));

  Session session;
  Check(session.Create(def));
  std::string handle;
  Check(session.PRunSetup({"x", "gain"}, {"square", "result"}, {}, &handle));
  std::vector<Tensor> out;
  Check(session.PRun(handle, {{"x", Tensor(3.F)}}, {"square"}, &out));
  const float seen = out[0].scalar<float>()();
  Check(session.PRun(handle, {{"gain", Tensor(seen > 5 ? 0.5F : 2.F)}}, {"result"}, &out));
  std::cout << seen << ", then " << out[0].scalar<float>()() << '\n';
}
