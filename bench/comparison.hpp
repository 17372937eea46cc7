#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>
#include <warptune/warptune.hpp>

namespace bench {

namespace wt = warptune;

/// Enqueues one call on the comparison's stream.
using Launch = std::function<void()>;

/// Times a shipped kernel and its peer in turn, on one stream.
class Comparison {
 public:
  explicit Comparison(wt::Device device);

  [[nodiscard]] wt::Stream stream() const { return timer_.stream(); }

  /// Normally distributed, and different each time.
  template <class T>
  wt::Buffer<T> random(std::int64_t count, float mean = 0, float deviation = 1) {
    wt::Buffer<T> buffer(stream().device(), count);
    fill(buffer, count, mean, deviation);
    return buffer;
  }

  /// Throws unless each of ours is within `slack`, and 1% more, of the peer's.
  void require_close(const wt::Buffer<wt::bfloat16>& ours, const wt::Buffer<wt::bfloat16>& peers,
                     double slack) const;

  /// The fastest of a peer's ways to do the work.
  Launch fastest(std::vector<Launch> ways);

  /// Sets `vs_peer`, and both speeds under the name `unit`: `work` divided by the microseconds.
  void report(benchmark::State& state, const wt::Result& tuned, const Launch& ours, const Launch& peer,
              const std::string& unit, double work);

  /// The other's time divided by this one's, from fewer samples.
  double speed_beside(const Launch& one, const Launch& other);

  static constexpr int iterations = 50;

 private:
  struct Times {
    std::vector<double> ours;
    std::vector<double> peers;
  };

  void fill(const wt::Memory& memory, std::int64_t count, float mean, float deviation);
  void add_round(Times& times, const Launch& ours, const Launch& peer, const Launch& evict);

  wt::Timer timer_;
  int seed_ = 0;
};

/// Joins sizes as a case's name has them, such as "16x4096".
std::string shape_name(const std::vector<std::int64_t>& sizes);

}  // namespace bench
