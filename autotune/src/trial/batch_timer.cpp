#include "trial/batch_timer.hpp"

#include <atomic>
#include <random>

#include "system/log.hpp"
#include "trial/builtin_kernel.hpp"

namespace warptune {
namespace {

/// Far longer than a batch takes to enqueue.
constexpr std::uint64_t patience_ns = 20'000'000;
/// The driver's queue is finite, and a launch that does not fit would wait for the closed gate.
constexpr std::size_t most_launches = 16;
constexpr int attempts = 3;

}  // namespace

/// Holds a stream shut while the host enqueues work behind it.
class BatchTimer::Gate {
 public:
  explicit Gate(Device device)
      : kernel_(device, "gate"),
        flags_(static_cast<unsigned*>(backend_of(device).allocate_mapped(2 * sizeof(unsigned)))) {
    flags_[0] = flags_[1] = 0;
  }

  /// A launch's time varies by up to 0.4 us with its place in the sequence of launches. Candidates that are
  /// timed in turn would each keep their place, so a random number of launches shifts it.
  void close(NativeStream stream) {
    ++ticket_;
    for (auto left = 1 + (random_() % 4); left != 0; --left)
      kernel_(stream, 1, 1, flags_, ticket_, patience_ns);
  }
  void open() const { std::atomic_ref(flags_[0]).store(ticket_); }
  /// Once the stream has been waited for.
  [[nodiscard]] bool gave_way() const { return std::atomic_ref(flags_[1]).load() == ticket_; }

 private:
  BuiltinKernel kernel_;
  unsigned* flags_;
  unsigned ticket_ = 0;
  std::minstd_rand random_{std::random_device()()};
};

BatchTimer::BatchTimer(Device device)
    : stream_(device.create_stream()),
      stopwatch_(backend_of(device).make_stopwatch()),
      gate_(target_of(device).is_host() ? nullptr : std::make_unique<Gate>(device)) {}

BatchTimer::~BatchTimer() = default;

bool BatchTimer::run_batch(std::size_t first, std::span<double> times, Timer::Work prepare,
                           Timer::Work work) {
  if (gate_) gate_->close(stream_.native());
  std::unique_ptr<Gate, void (*)(Gate*)> opener(gate_.get(), [](Gate* gate) { gate->open(); });
  for (std::size_t index = 0; index < times.size(); ++index) {
    prepare(first + index);
    stopwatch_->mark(stream_.native(), 2 * index);
    work(first + index);
    stopwatch_->mark(stream_.native(), (2 * index) + 1);
  }
  opener.reset();
  stream_.synchronize();
  for (std::size_t index = 0; index < times.size(); ++index)
    times[index] = stopwatch_->microseconds(2 * index, (2 * index) + 1);
  return !gate_ || !gate_->gave_way();
}

std::vector<double> BatchTimer::time(std::size_t samples, Timer::Work prepare, Timer::Work work,
                                     FunctionRef<void()> after_batch) {
  std::vector<double> times(samples);
  for (std::size_t first = 0; first < samples; first += most_launches) {
    const std::span batch = std::span(times).subspan(first, std::min(samples - first, most_launches));
    bool has_held = false;
    for (int attempt = 0; attempt < attempts && !has_held; ++attempt) {
      has_held = run_batch(first, batch, prepare, work);
      after_batch();
    }
    if (!has_held)
      warn_once(
          "gate",
          "launches wait for the device (is CUDA_LAUNCH_BLOCKING set?), so times include the host's delays");
  }
  return times;
}

}  // namespace warptune
