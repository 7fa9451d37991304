/* Backpropagation. */
#ifndef TENSORFLOW_C_GRADIENTS_H_
#define TENSORFLOW_C_GRADIENTS_H_

#include "tensorflow/c/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Adds nodes that compute the gradient of the sum of all `y` for each `x`, and puts their outputs
 * in `dy`, which has room for `nx`. `dx` is NULL, or has a weight for each `y` in its shape.
 *
 * An `x` may be a variable or its handle. If only ops that are not differentiable lead from it to
 * the `y`, its entry in `dy` has a NULL operation. If nothing does, the status is
 * TF_INVALID_ARGUMENT. An op on the way that has no gradient is named in a status of TF_NOT_FOUND.
 * Calls, branches and loops on the way may gain outputs.
 *
 * The nodes are named under "gradients/", or else "gradients_1/" and so on. */
TF_CAPI_EXPORT void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx,
                                    TF_Output* dx, TF_Status* status, TF_Output* dy);
/* The same, with the nodes named under `prefix` unless that is NULL. No other node may be. */
TF_CAPI_EXPORT void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y,
                                              int ny, TF_Output* x, int nx, TF_Output* dx,
                                              TF_Status* status, TF_Output* dy);

#ifdef __cplusplus
}
#endif

#endif /* TENSORFLOW_C_GRADIENTS_H_ */
