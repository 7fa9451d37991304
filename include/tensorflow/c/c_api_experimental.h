/* Programs include this for TF_LoadPluggableDeviceLibrary(), which c_api.h has. */
#ifndef TENSORFLOW_C_C_API_EXPERIMENTAL_H_
#define TENSORFLOW_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/eager/c_api.h"

#endif
