// The transport on MPI. It works on its own copy of MPI_COMM_WORLD, so a host's messages never meet
// its own.
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <vector>

#include "tasks/transport.h"

namespace runnel {
namespace {

constexpr int kLetterTag = 0, kParcelTag = 1, kGroupTag = 2;

// A large all-reduce goes in pieces, which stay in cache. For a whole one, MPI would also fault in
// a temporary of its size. Each message is still long enough to fill a network's link.
constexpr size_t kReducedBytesPerMember = 1 << 20;

void Check(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw std::runtime_error(std::string(text, length));
}

bool Ask(int (*question)(int*)) {
  int answer = 0;
  Check(question(&answer));
  return answer != 0;
}

int Length(Transport::Bytes bytes) { return static_cast<int>(bytes.size()); }

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(Farewell farewell) : farewell_(farewell) {
    if (Ask(MPI_Finalized)) throw std::runtime_error("MPI has been finalized");
    int level = MPI_THREAD_SINGLE;
    owns_mpi_ = !Ask(MPI_Initialized);
    if (owns_mpi_) {
      // A collective that waits then leaves its core to the threads that compute.
      setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*overwrite=*/0);
      Check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level));
    }
    Check(MPI_Query_thread(&level));
    place_.any_thread = level >= (owns_mpi_ ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE);

    Check(MPI_Comm_dup(MPI_COMM_WORLD, &world_));
    Check(MPI_Comm_set_errhandler(world_, MPI_ERRORS_RETURN));
    Check(MPI_Comm_rank(world_, &place_.task));
    Check(MPI_Comm_size(world_, &place_.tasks));
    MPI_Comm machine = MPI_COMM_NULL;
    Check(MPI_Comm_split_type(world_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    Check(MPI_Comm_size(machine, &place_.neighbors));
    Check(MPI_Comm_free(&machine));

    // MPI_Finalize() begins by deleting the attributes of MPI_COMM_SELF, whoever calls it.
    const auto finalizing = [](MPI_Comm, int, void* self, void*) {
      static_cast<MpiTransport*>(self)->farewell_(true);
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    Check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalizing, &key, nullptr));
    Check(MPI_Comm_set_attr(MPI_COMM_SELF, key, this));
    on_exit([](int status, void* self) { static_cast<MpiTransport*>(self)->Exit(status); }, this);
  }

  Place place() const override { return place_; }

  Request SendLetter(int task, Bytes bytes) override { return Send(task, bytes, kLetterTag); }
  Request SendParcel(int task, Bytes bytes) override { return Send(task, bytes, kParcelTag); }

  std::optional<int> TakeLetter(std::string& bytes) override {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    Check(MPI_Improbe(MPI_ANY_SOURCE, kLetterTag, world_, &found, &message, &status));
    if (found == 0) return std::nullopt;
    int length = 0;
    Check(MPI_Get_count(&status, MPI_BYTE, &length));
    bytes.resize(length);
    Check(MPI_Mrecv(bytes.data(), length, MPI_BYTE, &message, MPI_STATUS_IGNORE));
    return status.MPI_SOURCE;
  }

  Request ReceiveParcel(int task, Bytes bytes) override {
    Check(MPI_Irecv(bytes.data(), Length(bytes), MPI_BYTE, task, kParcelTag, world_,
                    &requests_[++last_request_]));
    return last_request_;
  }

  bool IsOver(Request request) override {
    int over = 0;
    Check(MPI_Test(&requests_.at(request), &over, MPI_STATUS_IGNORE));
    return over != 0 && requests_.erase(request) > 0;
  }

  void AllReduce(Group group, Bytes bytes, Element element, Reduction reduction) override {
    const MPI_Datatype types[] = {MPI_INT32_T, MPI_INT64_T, MPI_FLOAT, MPI_DOUBLE};
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    MPI_Datatype type = types[static_cast<int>(element)];
    int size = 0;
    Check(MPI_Type_size(type, &size));
    const size_t most = kReducedBytesPerMember * group.size();
    for (size_t done = 0; done < bytes.size(); done += most) {
      const Bytes piece = bytes.subspan(done, std::min(most, bytes.size() - done));
      Check(MPI_Allreduce(MPI_IN_PLACE, piece.data(), Length(piece) / size, type,
                          ops[static_cast<int>(reduction)], CommunicatorOf(group)));
    }
  }

  void AllGather(Group group, char* all, int share) override {
    Check(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, share, MPI_BYTE,
                        CommunicatorOf(group)));
  }

  void Broadcast(Group group, Bytes bytes, int member) override {
    Check(MPI_Bcast(bytes.data(), Length(bytes), MPI_BYTE, member, CommunicatorOf(group)));
  }

 private:
  Request Send(int task, Bytes bytes, int tag) {
    Check(MPI_Isend(bytes.data(), Length(bytes), MPI_BYTE, task, tag, world_,
                    &requests_[++last_request_]));
    return last_request_;
  }

  MPI_Comm CommunicatorOf(Group group) {
    if (std::ssize(group) == place_.tasks) return world_;
    const auto [entry, fresh] = communicators_.try_emplace({group.begin(), group.end()});
    if (!fresh) return entry->second;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group some = MPI_GROUP_NULL;
    Check(MPI_Comm_group(world_, &all));
    Check(MPI_Group_incl(all, static_cast<int>(group.size()), group.data(), &some));
    Check(MPI_Comm_create_group(world_, some, kGroupTag, &entry->second));
    Check(MPI_Group_free(&some));
    Check(MPI_Group_free(&all));
    return entry->second;
  }

  // A process that fails does not finalize MPI, so the launcher ends the job.
  void Exit(int status) const {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0 || getpid() != process_) return;
    if (status != 0) return farewell_(false);
    if (owns_mpi_) MPI_Finalize();
  }

  const Farewell farewell_;
  const pid_t process_ = getpid();
  bool owns_mpi_ = false;
  Place place_ = {};
  MPI_Comm world_ = MPI_COMM_NULL;
  std::map<std::vector<int>, MPI_Comm> communicators_;
  std::map<Request, MPI_Request> requests_;
  Request last_request_ = 0;
};

}  // namespace
}  // namespace runnel

runnel::Transport* Runnel_OpenTransport(int version, runnel::Transport::Farewell farewell) {
  if (version != runnel::Transport::kVersion)
    throw std::runtime_error("the MPI plug-in is of another release than the library");
  return new runnel::MpiTransport(farewell);
}
