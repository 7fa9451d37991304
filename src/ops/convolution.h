// What convolutions share with the ops that are their gradients.
#pragma once

#include "graph/builder.h"

namespace runnel {

// Whether the call is DepthwiseConv2dNative or one of its gradients.
bool IsDepthwise(const Call& c);

// The channels of a channels-last input must fall into groups that fit the filter.
void CheckGroups(const Shape& input, const Shape& filter);

// `x`, whose shape is known, with each channel `times` times in a row.
Value* RepeatChannels(Builder& b, Value* x, int64_t times);

// The gradient of any convolution, and of either of its gradients.
Values ConvolutionGradient(Builder& b, const Call& c, const Values& gradients);

}  // namespace runnel
