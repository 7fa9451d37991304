// Ops run at once, with no graph. A variable lasts as long as its handle.
#include "runnel/eager.h"

#include "check.h"

using namespace runnel;

int main() {
  EagerContext context;
  const auto run = [&](std::string_view op, const TensorVector& inputs, const Attrs& attrs = {}) {
    TensorVector outputs;
    Check(context.Execute(op, inputs, attrs, &outputs));
    return outputs.empty() ? Tensor() : outputs[0];
  };

  const Tensor total =
      run("VarHandleOp", {},
          {{"dtype", DT_INT32}, {"shape", TensorShape{4}}, {"shared_name", kAnonymousName}});
  const Tensor counts = run("Range", {Tensor(1), Tensor(5), Tensor(1)});
  run("AssignVariableOp", {total, counts});
  run("AssignAddVariableOp", {total, run("Square", {counts})});
  std::cout << run("ReadVariableOp", {total}, {{"dtype", DT_INT32}}).DebugString() << '\n';
}
