// The rules by which optimizers change a variable and its slots. Each is written once, for numbers
// and for tensors alike, and takes its op's inputs in their order.
#pragma once

#include <cmath>
#include <string_view>

namespace runnel::rules {

using std::abs;
using std::sqrt;

template <std::floating_point T>
T Power(T x, T exponent) {
  return exponent == T{0.5} ? sqrt(x) : std::pow(x, exponent);
}

// Of a rule's inputs, the first kVariables are variables, input kGradient is the gradient, and the
// rest are scalars. kOption names the attribute that it takes before them, if any.
template <int Inputs, int Variables, int Gradient>
struct Rule {
  static constexpr int kInputs = Inputs, kVariables = Variables, kGradient = Gradient;
  static constexpr std::string_view kOption = "";
  static constexpr bool kTakesComplex = true;
};

struct GradientDescent : Rule<3, 1, 2> {
  static void Apply(bool, auto& var, auto rate, auto grad) { var -= grad * rate; }
};

struct Momentum : Rule<5, 2, 3> {
  static constexpr std::string_view kOption = "use_nesterov";
  static void Apply(bool nesterov, auto& var, auto& accum, auto rate, auto grad, auto momentum) {
    accum = accum * momentum + grad;
    var -= nesterov ? grad * rate + accum * momentum * rate : accum * rate;
  }
};

struct KerasMomentum : Rule<5, 2, 3> {
  static constexpr std::string_view kOption = "use_nesterov";
  static void Apply(bool nesterov, auto& var, auto& accum, auto rate, auto grad, auto momentum) {
    accum = accum * momentum - grad * rate;
    var -= nesterov ? grad * rate - accum * momentum : -accum;
  }
};

struct Adagrad : Rule<4, 2, 3> {
  static constexpr std::string_view kOption = "update_slots";
  static void Apply(bool update_slots, auto& var, auto& accum, auto rate, auto grad) {
    if (update_slots) accum = accum + grad * grad;
    var -= grad * rate / sqrt(accum);
  }
};

struct AdagradV2 : Rule<5, 2, 4> {
  static constexpr std::string_view kOption = "update_slots";
  static void Apply(bool update_slots, auto& var, auto& accum, auto rate, auto epsilon, auto grad) {
    if (update_slots) accum = accum + grad * grad;
    var -= grad * rate / (sqrt(accum) + epsilon);
  }
};

struct Adadelta : Rule<7, 3, 6> {
  static void Apply(bool, auto& var, auto& accum, auto& accum_update, auto rate, auto rho,
                    auto epsilon, auto grad) {
    accum = accum * rho + grad * grad * (1 - rho);
    const auto update = sqrt(accum_update + epsilon) / sqrt(accum + epsilon) * grad;
    var -= update * rate;
    accum_update = accum_update * rho + update * update * (1 - rho);
  }
};

struct Adam : Rule<10, 3, 9> {
  static constexpr std::string_view kOption = "use_nesterov";
  static void Apply(bool nesterov, auto& var, auto& m, auto& v, auto beta1_power, auto beta2_power,
                    auto rate, auto beta1, auto beta2, auto epsilon, auto grad) {
    const auto step = rate * sqrt(1 - beta2_power) / (1 - beta1_power);
    m = m + (grad - m) * (1 - beta1);
    v = v + (grad * grad - v) * (1 - beta2);
    var -= (nesterov ? (grad * (1 - beta1) + m * beta1) * step : m * step) / (sqrt(v) + epsilon);
  }
};

struct AdaMax : Rule<9, 3, 8> {
  static void Apply(bool, auto& var, auto& m, auto& v, auto beta1_power, auto rate, auto beta1,
                    auto beta2, auto epsilon, auto grad) {
    m = m + (grad - m) * (1 - beta1);
    v = Larger(v * beta2, abs(grad));
    var -= m / (v + epsilon) * (rate / (1 - beta1_power));
  }
};

struct RmsProp : Rule<8, 3, 7> {
  static void Apply(bool, auto& var, auto& ms, auto& mom, auto rate, auto rho, auto momentum,
                    auto epsilon, auto grad) {
    ms = ms + (grad * grad - ms) * (1 - rho);
    mom = mom * momentum + grad * rate / sqrt(ms + epsilon);
    var -= mom;
  }
};

struct CenteredRmsProp : Rule<9, 4, 8> {
  static void Apply(bool, auto& var, auto& mg, auto& ms, auto& mom, auto rate, auto rho,
                    auto momentum, auto epsilon, auto grad) {
    ms = ms + (grad * grad - ms) * (1 - rho);
    mg = mg + (grad - mg) * (1 - rho);
    mom = mom * momentum + grad * rate / sqrt(ms - mg * mg + epsilon);
    var -= mom;
  }
};

struct Ftrl : Rule<8, 3, 3> {
  static constexpr std::string_view kOption = "multiply_linear_by_lr";
  static constexpr bool kTakesComplex = false;
  static void Apply(bool scaled, auto& var, auto& accum, auto& linear, auto grad, auto rate,
                    auto l1, auto l2, auto rate_power) {
    const auto before = Power(accum, -rate_power);
    accum = accum + grad * grad;
    const auto after = Power(accum, -rate_power);
    linear = linear +
             (scaled ? grad * rate - (after - before) * var : grad - (after - before) / rate * var);
    const auto bound = scaled ? l1 * rate : l1;
    const auto curvature = scaled ? after + (l2 + l2) * rate : after / rate + (l2 + l2);
    const auto shrunk = std::copysign(bound, linear) - linear;
    var = abs(linear) > bound ? shrunk / curvature : 0;
  }
};

// With the usual power, for which a loop can be vectorised.
struct FtrlByRoots : Ftrl {
  static constexpr double kPower = -0.5;
  template <class T>
  static void Apply(bool scaled, T& var, T& accum, T& linear, T grad, T rate, T l1, T l2, T) {
    Ftrl::Apply(scaled, var, accum, linear, grad, rate, l1, l2, T{kPower});
  }
};

}  // namespace runnel::rules
