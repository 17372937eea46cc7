#include "worker/worker_runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <warptune/library.hpp>

#include "system/growing_map.hpp"
#include "system/per_process.hpp"
#include "system/process.hpp"
#include "trial/device_turn.hpp"
#include "trial/energy_counter.hpp"

namespace warptune {
namespace {

using namespace std::chrono_literals;

/// Starting CUDA, compiling the tuner's own kernels and copying the arguments are no candidate's doing.
constexpr auto opening_limit = 10min;
/// For loading a candidate, and for the copies and checks around its launches.
constexpr auto allowance = 1s;
/// For starting NVML, and for the steps of the energy counter.
constexpr auto power_allowance = 30s;
/// An idle worker's CUDA context holds GPU memory.
constexpr auto idle_limit = 30s;

}  // namespace

struct WorkerRunner::Worker {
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

IdlePool<WorkerRunner::Worker>& WorkerRunner::idle_workers(Device device) {
  return per_process<GrowingMap<std::string, IdlePool<Worker>>>().find_or_add(
      device.to_string(), [] { return IdlePool<Worker>(idle_limit); });
}

WorkerRunner::WorkerRunner(Device device, const Footprint& footprint, const Settings& settings,
                           std::chrono::duration<double> timeout)
    : device_(device),
      worker_(idle_workers(device).take()),
      timeout_(timeout),
      opening_{.kind = WorkerRequest::Kind::open,
               .device = device.to_string(),
               .footprint = footprint,
               .has_expected = footprint.has_expected(),
               .settings = settings,
               .has_compare = static_cast<bool>(settings.agreement.compare)} {
  if (!worker_) worker_ = std::make_unique<Worker>();
  const std::size_t bytes = data_bytes(footprint, opening_.has_expected);
  if (ftruncate(worker_->data.get(), static_cast<off_t>(bytes)) != 0)
    throw Postponed("cannot size the worker's data: " + errno_text());
  const MappedFile file(worker_->data.get(), bytes);
  const OwnedStream stream = device.create_stream();
  std::byte* next = file.data();
  const auto hand_over = [&](const std::byte* content, std::size_t size) {
    if (content != nullptr)
      backend_of(device).copy(stream.native(), std::exchange(next, next + size), content, size);
  };
  for (const Footprint::Region& region : footprint.regions) hand_over(region.content, region.bytes);
  for (const Footprint::Output& output : footprint.outputs) hand_over(output.expected, output.bytes);
  stream.synchronize();
}

WorkerRunner::~WorkerRunner() {
  try {
    if (is_open_) ask({.kind = WorkerRequest::Kind::close}, opening_limit);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next key starts a new worker
  }
  // One that failed to open may still hold memory.
  if (is_open_ && ftruncate(worker_->data.get(), 0) == 0) idle_workers(device_).put(std::move(worker_));
}

WorkerReply WorkerRunner::ask(const WorkerRequest& request, std::chrono::duration<double> limit) {
  // The worker's timing must not overlap this process's own on the same device.
  std::unique_lock turn = take_turn(device_);
  // Until it has answered, the worker is ended by any way out of here.
  std::unique_ptr<Process> process = std::move(worker_->process);
  const bool was_open = std::exchange(is_open_, false);
  Deadline deadline = Deadline::max();
  std::optional<WorkerReply> answer;
  for (bool is_alive = worker_->channel->send(encode(request)); is_alive && !answer;) {
    deadline = std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(limit);
    if (request.kind != WorkerRequest::Kind::close) worker_->channel->wait_interruptibly(deadline);
    const std::optional<std::string> message = worker_->channel->receive(deadline);
    if (!message) break;
    if (message->empty()) continue;
    WorkerReply received = decode_worker_reply(*message);
    if (!received.question) {
      answer = std::move(received);
      continue;
    }
    // The program's function takes as long as it likes, and may wait for another tuning.
    deadline = Deadline::max();
    turn.unlock();
    const std::optional<Match> match = judge(*received.question);
    turn.lock();
    is_alive = match && worker_->channel->send(encode(*match));
  }
  if (!answer && std::chrono::steady_clock::now() >= deadline)
    throw CandidateLost(Reason::timeout, fmt::format("it did not finish within {} s", timeout_.count()));
  if (!answer) {
    const std::string cause = process->wait();
    const bool was_killed = process->was_killed();
    throw CandidateLost(Reason::crash,
                        (was_killed ? "the worker was killed by " : "it ended the worker with ") + cause,
                        was_killed);
  }
  WorkerReply reply = std::move(*answer);
  if (!reply.fault.empty()) throw CandidateLost(Reason::crash, reply.fault);
  worker_->process = std::move(process);
  is_open_ = was_open;
  if (reply.is_out_of_memory) throw OutOfMemoryError(reply.error);
  if (!reply.error.empty()) throw TuningError(reply.error);
  return reply;
}

std::optional<Match> WorkerRunner::judge(const Question& question) const {
  const auto receive = [&]() -> std::optional<HostArray> {
    const std::optional<std::string> message = worker_->channel->receive();
    if (!message) return std::nullopt;
    const auto bytes = std::as_bytes(std::span(*message));
    return HostArray{.type = question.type,
                     .shape = {static_cast<std::int64_t>(bytes.size() / size_of(question.type))},
                     .bytes = {bytes.begin(), bytes.end()}};
  };
  const std::optional<HostArray> values = receive();
  const std::optional<HostArray> expected = receive();
  if (!values || !expected) return std::nullopt;
  return opening_.settings.agreement.compare(question.output, *values, *expected);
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
      if (attempt == 2) throw Postponed(std::string("the tuning worker does not start: ") + lost.what());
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

WorkerReply WorkerRunner::measure(WorkerRequest request, std::chrono::duration<double> limit) {
  ensure_open();
  if (sent_.insert(request.id).second) request.trial.push_back(trials_.at(request.id));
  WorkerReply reply = ask(request, limit);
  if (const Admission& lost = reply.admission; lost.rejected)
    throw CandidateLost(*lost.rejected, lost.detail, lost.is_transient);
  return reply;
}

std::vector<double> WorkerRunner::sample(std::size_t id, std::size_t count) {
  return measure({.kind = WorkerRequest::Kind::sample, .id = id, .count = count},
                 (timeout_ * count) + allowance)
      .times;
}

void WorkerRunner::require_power() { static_cast<void>(EnergyCounter(device_.info())); }

double WorkerRunner::power(std::size_t id) {
  return measure({.kind = WorkerRequest::Kind::power, .id = id}, (timeout_ * 2) + power_allowance).watts;
}

}  // namespace warptune
