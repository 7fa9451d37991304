// Variables are shared by container and name, and containers can be cleared.
#include "runnel/variables.h"

#include "check.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"

using namespace runnel;

int main() {
  const Scope root = Scope::NewRootScope();
  const auto named_w = ops::Variable::Container("model").SharedName("w");
  const ops::Variable w(root.WithOpName("w"), {2}, DT_FLOAT, named_w);
  const ops::Variable alias(root, {2}, DT_FLOAT, named_w);
  AddInitializer(root, w, {1.F, 2.F});
  const ops::AssignAdd step(root, w, {10.F, 10.F});

  const ClientSession session(root);
  std::vector<Tensor> out;
  std::cout << session.Run({w}, &out) << '\n';

  Check(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr));
  Check(session.Run({step}, &out));
  Check(session.Run({alias}, &out));
  std::cout << out[0].DebugString() << '\n';

  Check(Reset({}, {"model"}));
  std::cout << session.Run({w}, &out) << '\n';
}
