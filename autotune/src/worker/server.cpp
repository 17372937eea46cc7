// The worker's side: a LocalRunner behind a socket.

#include <unistd.h>

#include <functional>
#include <warptune/export.hpp>

#include "system/process.hpp"
#include "trial/local_runner.hpp"
#include "worker/messages.hpp"

namespace warptune {
namespace {

class Server {
 public:
  explicit Server(const Channel& channel) : channel_(&channel) {}

  WorkerReply handle(WorkerRequest request) {
    WorkerReply reply;
    try {
      switch (request.kind) {
        case WorkerRequest::Kind::open: open(request); break;
        case WorkerRequest::Kind::admit:
          reply.admission = runner_->admit(request.id, std::move(request.trial.at(0)));
          break;
        case WorkerRequest::Kind::sample:
          if (!request.trial.empty()) runner_->enrol(request.id, std::move(request.trial.front()));
          reply.times = runner_->sample(request.id, request.count);
          break;
        case WorkerRequest::Kind::power:
          if (!request.trial.empty()) runner_->enrol(request.id, std::move(request.trial.front()));
          reply.watts = runner_->power(request.id);
          break;
        case WorkerRequest::Kind::close: close(); break;
      }
    } catch (const CandidateLost& lost) {
      reply.admission = {.rejected = lost.reason, .detail = lost.what(), .is_transient = lost.is_transient};
    } catch (const OutOfMemoryError& error) {
      reply.error = error.what();
      reply.is_out_of_memory = true;
    } catch (const DeviceError& error) {
      reply.fault = error.what();
    } catch (const std::exception& error) {
      reply.error = error.what();
    }
    return reply;
  }

 private:
  void open(WorkerRequest& request) {
    close();
    const Device device = Device::parse(request.device);
    Footprint& footprint = request.footprint;
    const MappedFile file(data_descriptor, data_bytes(footprint, request.has_expected));
    const std::byte* next = file.data();
    for (Footprint::Region& region : footprint.regions)
      region.content = std::exchange(next, next + region.bytes);
    const Stream stream = Lab::of(device).stream();
    contents_ = std::make_unique<Snapshot>(MemoryStreams{stream}, footprint, false);
    contents_->stand_in(footprint);
    for (Footprint::Output& output : footprint.outputs) {
      if (!request.has_expected) break;
      std::byte* values = expected_.emplace_back(MemoryStreams{stream}, output.bytes).data();
      backend_of(device).copy(stream.native(), values, std::exchange(next, next + output.bytes),
                              output.bytes);
      output.expected = values;
    }
    if (request.has_compare)
      request.settings.agreement.compare = std::bind_front(&Server::ask_to_compare, this);
    runner_ = std::make_unique<LocalRunner>(stream, footprint, request.settings,
                                            [this] { static_cast<void>(channel_->send({})); });
    stream.synchronize();
  }

  [[nodiscard]] Match ask_to_compare(const std::string& output, const HostArray& values,
                                     const HostArray& expected) const {
    const auto send = [this](const HostArray& array) {
      return channel_->send({reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size()});
    };
    WorkerReply asking;
    asking.question = Question{.output = output, .type = values.type};
    const bool is_sent = channel_->send(encode(asking)) && send(values) && send(expected);
    const std::optional<std::string> answer = is_sent ? channel_->receive() : std::nullopt;
    if (!answer) throw TuningError("the tuning process has gone");
    return decode_match(*answer);
  }

  void close() {
    // The runner goes last, because it waits for the stream, and only then is the memory given back.
    contents_.reset();
    expected_.clear();
    runner_.reset();
  }

  const Channel* channel_;
  std::unique_ptr<Snapshot> contents_;
  std::vector<StreamMemory> expected_;
  std::unique_ptr<LocalRunner> runner_;
};

}  // namespace

namespace detail {

WARPTUNE_API int run_worker() {
  if (!become_helper("warptune-worker")) return 2;
  const Channel channel{Descriptor(dup(STDIN_FILENO))};
  auto* const server =
      new Server(channel);  // Never destroyed, since after a fault its device cannot be used.
  while (const auto message = channel.receive()) {
    const WorkerReply reply = server->handle(decode_worker_request(*message));
    if (!channel.send(encode(reply)) || !reply.fault.empty()) break;
  }
  return 0;
}

}  // namespace detail
}  // namespace warptune
