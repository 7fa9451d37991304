// A metric keeps its running counts in local variables, which have an initializer of their own.
#include "check.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"
#include "runnel/variables.h"

using namespace runnel;

int main() {
  constexpr int kThresholds = 101;
  const Scope s = Scope::NewRootScope();
  const ops::Placeholder scores(s, DT_FLOAT);
  const ops::Placeholder labels(s, DT_FLOAT);

  // Row t says which of the scores are above threshold t.
  const ops::ExpandDims thresholds(s, ops::LinSpace(s, -0.005F, 1.005F, kThresholds), 1);
  const ops::Cast above(s, ops::Greater(s, scores, thresholds), DT_FLOAT);
  std::vector<Operation> updates;
  const auto rate_among = [&](const std::string& name, const Input& members) {
    const ResourceVariable counts(s.WithOpName(name), Tensor::Zeros(DT_FLOAT, {kThresholds}),
                                  kLocalVariables);
    updates.push_back(counts.AssignAdd(s, ops::Sum(s, ops::Mul(s, above, members), 1)));
    const Output now = counts.Read(s);
    return ops::Div(s, now, ops::Max(s, now, 0));
  };
  const Output hits = rate_among("true_positives", labels);
  const Output alarms = rate_among("false_positives", ops::Sub(s, 1.F, labels));
  const auto from = [&](const Output& x, int start) {
    return ops::Slice(s, x, {start}, {kThresholds - 1});
  };
  const ops::Mul strips(s, ops::Sub(s, from(alarms, 0), from(alarms, 1)),
                        ops::Add(s, from(hits, 0), from(hits, 1)));
  const ops::Div auc(s, ops::Sum(s, strips, 0), 2.F);

  const ClientSession session(s);
  std::vector<Tensor> out;
  Check(session.Run({}, {}, {GlobalVariablesInitializer(s)}, nullptr));
  std::cout << session.Run({auc}, &out) << '\n';

  Check(session.Run({}, {}, {LocalVariablesInitializer(s)}, nullptr));
  Check(session.Run({{scores, {0.1F, 0.8F}}, {labels, {0.F, 1.F}}}, {}, updates, nullptr));
  Check(session.Run({{scores, {0.4F, 0.35F}}, {labels, {0.F, 1.F}}}, {}, updates, nullptr));
  Check(session.Run({auc}, &out));
  std::cout << "AUC " << out[0].scalar<float>()() << '\n';
}
