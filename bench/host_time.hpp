#pragma once

#include <chrono>
#include <vector>

#include "harness.hpp"

namespace bench {

/// Few enough that the driver's queue never fills, which would time the GPU instead of the host.
inline constexpr int calls_in_a_batch = 100;
inline constexpr int launch_batches = 2000;

template <class Launch>
double nanoseconds_for_a_call(warptune::Stream stream, Launch launch) {
  stream.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls_in_a_batch; ++call) launch();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
         calls_in_a_batch;
}

/// Times batches of our launches and of the peer's, in turn.
template <class Ours, class Peer>
void compare_host_times(benchmark::State& state, warptune::Stream stream, Ours ours, Peer peer) {
  std::vector<double> our_times;
  std::vector<double> peer_times;
  std::vector<double> extras;
  while (state.KeepRunning()) {
    const bool peer_first = our_times.size() % 2 == 0;
    if (peer_first) peer_times.push_back(nanoseconds_for_a_call(stream, peer));
    our_times.push_back(nanoseconds_for_a_call(stream, ours));
    if (!peer_first) peer_times.push_back(nanoseconds_for_a_call(stream, peer));
    extras.push_back(our_times.back() - peer_times.back());
    state.SetIterationTime(our_times.back() * 1e-9);
  }
  state.counters["vs_peer"] = median(peer_times) / median(our_times);
  state.counters["peer_ns"] = median(peer_times);
  state.counters["extra_ns"] = median(extras);
}

}  // namespace bench
