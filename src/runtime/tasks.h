// The runtime's side of a cluster: joining one, and serving the other tasks.
#pragma once

#include "compile/compile.h"
#include "tasks/job.h"

namespace runnel {

// Throws unless it is "" or "mpi".
void CheckTarget(std::string_view target);
Cluster& JoinCluster();
// Null for the target "".
std::shared_ptr<Job> JobOf(std::string_view target);

// A run of the program has failed. If other tasks may be waiting for it, so does the job.
void ReportFailure(Job& job, const Program& program, const Status& status);

}  // namespace runnel
