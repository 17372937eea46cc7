#include "worker/worker_runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <warptune/library.hpp>

#include "system/growing_map.hpp"
#include "system/per_process.hpp"
#include "system/process.hpp"
#include "trial/lab.hpp"

namespace warptune {
namespace {

using namespace std::chrono_literals;

/// Starting CUDA, compiling the tuner's own kernels and copying the arguments are no candidate's doing.
constexpr auto opening_limit = 10min;
/// For loading a candidate, and for the copies and checks around its launches.
constexpr auto allowance = 1s;

}  // namespace

struct WorkerRunner::Worker {
  std::recursive_mutex mutex;
  Descriptor data = Descriptor::in_memory();
  std::unique_ptr<Process> process;
  std::unique_ptr<Channel> channel;

  void start() {
    auto [ours, theirs] = Channel::socket_pair();
    // What candidates print is not the user's output.
    const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    const std::string program = data_folder() / "../../libexec/warptune/warptune-worker";
    process = std::make_unique<Process>(
        Process({program}, {theirs.get(), nowhere.get(), nowhere.get(), data.get()}));
    channel = std::make_unique<Channel>(std::move(ours));
  }
};

WorkerRunner::WorkerRunner(Device device, const Footprint& footprint, const Settings& settings,
                           std::chrono::duration<double> timeout)
    : device_(device),
      worker_(per_process<GrowingMap<std::string, std::unique_ptr<Worker>>>()
                  .find_or_add(device.to_string(), [] { return std::make_unique<Worker>(); })
                  .get()),
      in_use_(worker_->mutex),
      timeout_(timeout),
      opening_{.kind = WorkerRequest::Kind::open,
               .device = device.to_string(),
               .footprint = footprint,
               .has_expected = footprint.has_expected(),
               .settings = settings} {
  const std::size_t bytes = data_bytes(footprint, opening_.has_expected);
  if (ftruncate(worker_->data.get(), static_cast<off_t>(bytes)) != 0)
    throw TuningError("cannot size the worker's data: " + errno_text());
  const MappedFile file(worker_->data.get(), bytes);
  const OwnedStream stream = device.create_stream();
  std::byte* next = file.data();
  for (const Footprint::Region& region : footprint.regions) {
    for (const std::byte* content : {region.content, region.expected}) {
      if (content != nullptr)
        backend_of(device).copy(stream.native(), std::exchange(next, next + region.bytes), content,
                                region.bytes);
    }
  }
  stream.synchronize();
}

WorkerRunner::~WorkerRunner() {
  try {
    if (is_open_) ask({.kind = WorkerRequest::Kind::close}, opening_limit);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next key starts a new worker
  }
  [[maybe_unused]] const int ignored = ftruncate(worker_->data.get(), 0);
}

WorkerReply WorkerRunner::ask(const WorkerRequest& request, std::chrono::duration<double> limit) {
  // The worker's timing must not overlap this process's own on the same device.
  const auto turn = Lab::take_turn(device_);
  const Deadline deadline =
      std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(limit);
  const auto message =
      worker_->channel->send(encode(request)) ? worker_->channel->receive(deadline) : std::nullopt;
  WorkerReply reply = message ? decode_worker_reply(*message) : WorkerReply();
  if (!reply.error.empty()) throw TuningError(reply.error);
  if (message && reply.fault.empty()) return reply;

  is_open_ = false;
  const std::unique_ptr<Process> lost = std::move(worker_->process);
  if (message) throw CandidateLost(Reason::crash, reply.fault);
  if (std::chrono::steady_clock::now() < deadline)
    throw CandidateLost(Reason::crash, "it ended the worker with " + lost->wait());
  throw CandidateLost(Reason::timeout, fmt::format("it did not finish within {} s", timeout_.count()));
}

void WorkerRunner::ensure_open() {
  // A worker that was idle may have been killed meanwhile, so a failure is tried once more with a new one.
  for (int attempt = 1; !is_open_; ++attempt) {
    if (!worker_->process) worker_->start();
    try {
      ask(opening_, opening_limit);
      sent_.clear();
      for (const std::size_t id : founders_) {
        ask({.kind = WorkerRequest::Kind::admit, .id = id, .trial = {trials_.at(id)}}, timeout_ + allowance);
        sent_.insert(id);
      }
      is_open_ = true;
    } catch (const CandidateLost& lost) {
      if (attempt == 2) throw TuningError(std::string("the tuning worker does not start: ") + lost.what());
    }
  }
}

Admission WorkerRunner::admit(std::size_t id, Trial trial) {
  ensure_open();
  Admission admission =
      ask({.kind = WorkerRequest::Kind::admit, .id = id, .trial = {trial}}, timeout_ + allowance).admission;
  if (admission.rejected) return admission;
  trials_[id] = std::move(trial);
  sent_.insert(id);
  if (!opening_.has_expected && admission.membership.group == founders_.size()) founders_.push_back(id);
  return admission;
}

std::vector<double> WorkerRunner::sample(std::size_t id, std::size_t count) {
  ensure_open();
  WorkerRequest request{.kind = WorkerRequest::Kind::sample, .id = id, .count = count};
  if (sent_.insert(id).second) request.trial.push_back(trials_.at(id));
  return ask(request, (timeout_ * count) + allowance).times;
}

}  // namespace warptune
