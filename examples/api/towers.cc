// Splits each batch over all the GPUs and sums their gradients. One run drives them all, so the
// program has no threads.
//
//   towers [SHARES]
//
// SHARES divides each card into so many devices. Without a GPU, so many CPU devices stand in.
#include <iomanip>
#include <sstream>

#include "check.h"
#include "runnel/client_session.h"
#include "runnel/ops.h"
#include "runnel/training.h"
#include "runnel/variables.h"

using namespace runnel;

namespace {

constexpr int kRows = 840, kSteps = 200;

std::vector<std::string> TowerDevices(const SessionOptions& options) {
  std::vector<DeviceAttributes> devices;
  Check(Session(options).ListDevices(&devices));
  std::vector<std::string> names;
  for (const DeviceAttributes& device : devices) {
    if (device.device_type == devices.back().device_type) names.push_back(device.name);
  }
  return names;
}

}  // namespace

int main(int argc, char** argv) {
  int shares = 1;
  if (argc > 1 && (!(std::istringstream(argv[1]) >> shares) || shares < 1)) {
    std::cerr << "SHARES must be a number, 1 or more\n";
    return 2;
  }
  SessionOptions options;
  options.config.gpu_options.experimental.num_virtual_devices_per_gpu = shares;
  options.config.device_count = {{.key = "CPU", .value = shares}};
  const std::vector<std::string> devices = TowerDevices(options);
  const auto count = static_cast<int>(devices.size());

  // The task is to find the weights 1, -2 and 3 again.
  const Scope root = Scope::NewRootScope(), first = root.WithDevice(devices[0]);
  const Tensor x(DT_FLOAT, {kRows, 3}), y(DT_FLOAT, {kRows, 1});
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < 3; ++j) x.matrix<float>()(i, j) = static_cast<float>((i >> j) % 2 * 2 - 1);
    y.matrix<float>()(i, 0) =
        x.matrix<float>()(i, 0) - 2 * x.matrix<float>()(i, 1) + 3 * x.matrix<float>()(i, 2);
  }
  const ResourceVariable weights(first.WithOpName("weights"), ops::Const(first, 0.F, {3, 1}));
  const Output current = weights.Read(first);

  ClientSession::FeedType feeds;
  OutputList gradients;
  for (int i = 0; i < count; ++i) {
    const Scope tower = root.NewSubScope("tower").WithDevice(devices[i]);
    const Output inputs = ops::Placeholder(tower, DT_FLOAT),
                 targets = ops::Placeholder(tower, DT_FLOAT);
    feeds.emplace(inputs, x.Slice(kRows * i / count, kRows * (i + 1) / count));
    feeds.emplace(targets, y.Slice(kRows * i / count, kRows * (i + 1) / count));
    const Output loss =
        ops::L2Loss(tower, ops::Sub(tower, ops::MatMul(tower, inputs, current), targets));
    OutputList own;
    Check(AddSymbolicGradients(tower, {loss}, {current}, &own));
    gradients.push_back(own[0]);
  }
  const Output sum = ops::AddN(first, gradients);
  const Operation step = SGD(0.1 / kRows).ApplyGradients(first, {sum}, {weights.handle}).update;

  const ClientSession session(root, options);
  Check(session.Run({}, {}, {GlobalVariablesInitializer(root)}, nullptr));
  for (int i = 0; i < kSteps; ++i) Check(session.Run(feeds, {}, {step}, nullptr));
  std::vector<Tensor> out;
  Check(session.Run({current}, &out));
  for (const std::string& device : devices) std::cout << device << '\n';
  std::cout << std::fixed << std::setprecision(2) << "weights";
  for (const float weight : out[0].flat<float>()) std::cout << ' ' << weight;
  std::cout << '\n';
}
