// What the generated calls see. Java's classes come from the headers that this one includes.
#pragma once

#include "runnel/client_session.h"
#include "runnel/distributed.h"
#include "runnel/eager.h"
#include "runnel/graph_runner.h"
#include "runnel/linalg.h"
#include "runnel/message_io.h"
#include "runnel/saving.h"
#include "runnel/training.h"
#include "runnel/variables.h"

#include "additions.h"
#include "containers.h"
#include "crossing.h"
#include "elements.h"
