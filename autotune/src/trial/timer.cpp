#include <atomic>
#include <optional>
#include <random>
#include <warptune/timer.hpp>

#include "device/backend.hpp"
#include "device/stream_memory.hpp"
#include "system/log.hpp"
#include "trial/builtin_kernel.hpp"

namespace warptune {
namespace {

/// Far longer than a batch takes to enqueue.
constexpr std::uint64_t patience_ns = 20'000'000;
/// The driver's queue is finite, and a launch that does not fit would wait for the closed gate.
constexpr std::size_t largest_batch = 16;
constexpr int attempts = 3;

/// Holds a stream shut while the host enqueues work behind it.
class Gate {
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

}  // namespace

class [[gnu::visibility("hidden")]] Timer::State {
 public:
  explicit State(Device device)
      : stream_(device.create_stream()), stopwatch_(backend_of(device).make_stopwatch()) {
    if (!device.is_cpu()) gate_.emplace(device);
  }

  [[nodiscard]] Stream stream() const { return stream_; }

  void time_batch(std::size_t first, std::size_t last, Work prepare, Work work, bool clear_l2,
                  std::vector<double>& times) {
    // Twice the size, because the cache does not evict in strict order.
    const auto sweep_bytes = static_cast<std::size_t>(2 * stream_.device().info().l2_bytes);
    if (clear_l2 && sweep_.bytes() < sweep_bytes) sweep_ = StreamMemory(stream_, sweep_bytes);
    for (int attempt = 1;; ++attempt) {
      enqueue(first, last, prepare, work, clear_l2 && sweep_bytes != 0);
      stream_.synchronize();
      if (!gate_ || !gate_->gave_way()) break;
      if (attempt < attempts) continue;
      warn_once(
          "gate",
          "launches wait for the device (is CUDA_LAUNCH_BLOCKING set?), so times include the host's delays");
      break;
    }
    for (std::size_t index = 0; index < last - first; ++index)
      times.push_back(stopwatch_->microseconds(2 * index, (2 * index) + 1));
  }

 private:
  void enqueue(std::size_t first, std::size_t last, Work prepare, Work work, bool clear_l2) {
    if (gate_) gate_->close(stream_.native());
    const std::unique_ptr<Gate, void (*)(Gate*)> opener(gate_ ? &*gate_ : nullptr,
                                                        [](Gate* gate) { gate->open(); });
    for (std::size_t index = first; index < last; ++index) {
      prepare(index);
      if (clear_l2) backend_of(stream_.device()).fill(stream_.native(), sweep_.data(), 0, sweep_.bytes());
      stopwatch_->mark(stream_.native(), 2 * (index - first));
      work(index);
      stopwatch_->mark(stream_.native(), (2 * (index - first)) + 1);
    }
  }

  OwnedStream stream_;
  std::unique_ptr<Stopwatch> stopwatch_;
  std::optional<Gate> gate_;
  StreamMemory sweep_;
};

Timer::Timer(Device device) : state_(std::make_unique<State>(device)) {}
Timer::Timer(Timer&&) noexcept = default;
Timer& Timer::operator=(Timer&&) noexcept = default;
Timer::~Timer() = default;

Stream Timer::stream() const { return state_->stream(); }

std::vector<double> Timer::time(std::size_t samples, Work prepare, Work work, bool clear_l2) {
  std::vector<double> times;
  for (std::size_t first = 0; first < samples; first += largest_batch) {
    state_->time_batch(first, std::min(samples, first + largest_batch), prepare, work, clear_l2, times);
  }
  return times;
}

}  // namespace warptune
