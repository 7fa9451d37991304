// The gradients of the ops in reductions.cc.
#pragma once

#include "graph/builder.h"

namespace runnel {

Values SumGradient(Builder& b, const Call& c, const Values& gradients);
Values MeanGradient(Builder& b, const Call& c, const Values& gradients);
Values ProdGradient(Builder& b, const Call& c, const Values& gradients);
// Of Max and Min. Elements that tie share it.
Values ExtremeGradient(Builder& b, const Call& c, const Values& gradients);
Values EuclideanNormGradient(Builder& b, const Call& c, const Values& gradients);

}  // namespace runnel
