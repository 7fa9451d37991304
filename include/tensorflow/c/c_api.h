/* Graphs and sessions, with libtensorflow's names and ABI.
 *
 * Each TF_NewX() has a TF_DeleteX(), which accepts NULL. No function prints or aborts. A buffer
 * that is to receive a message must be empty. A graph or a session may be used from many threads at
 * once; other objects, from one at a time. */
#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_

#include "tensorflow/c/building.h"
#include "tensorflow/c/function.h"
#include "tensorflow/c/gradients.h"
#include "tensorflow/c/graph.h"
#include "tensorflow/c/library.h"
#include "tensorflow/c/operation.h"
#include "tensorflow/c/session.h"
#include "tensorflow/c/tf_tstring.h"

#endif
