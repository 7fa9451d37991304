#pragma once

#include "tasks/transport.h"

namespace runnel {

// Loads the MPI plug-in along the run path, which has this library's folder and `runnel` in it.
Transport& OpenTransport(Transport::Farewell farewell);

}  // namespace runnel
