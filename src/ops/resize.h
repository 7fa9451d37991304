// What the ops that resample images share.
#pragma once

#include "graph/builder.h"

namespace runnel {

// The shape of the images of input 0, with another height and width. Throws unless all four sides
// are positive and within the limit.
Shape ResizedShape(const Call& c, const Shape& size);

// For a gradient op, whose input 1 is the original images.
void ResizeGradShape(Call& c);

// The height and width of images, as a value.
Value* SizeOf(Builder& b, Value* images);

// The lowering that casts images to float unless the resampling kernels take them as they are.
Lowered LowerPixels(Builder& b, const Call& c);

// The gradient of a resize by the op of the same name with "Grad", which takes the original images
// and whatever follows the size.
Values ResizeGradient(Builder& b, const Call& c, const Values& gradients);

// The lowering of that op to its form for float.
Lowered LowerResizeGrad(Builder& b, const Call& c);

}  // namespace runnel
