#pragma once

#include <warptune/error.hpp>
#include <warptune/function_ref.hpp>

namespace warptune {

struct EnergyReading {
  double seconds = 0;
  double joules = 0;
};

/// The watts of a steady load, from a counter that moves only in steps, as a GPU's does every 20 to 100 ms.
/// `read` is polled, and the energy is taken from one step to another.
inline double mean_power(FunctionRef<EnergyReading()> read) {
  // The first step covers time before the load began, and the clocks take a while to settle.
  constexpr int steps_to_settle = 2;
  constexpr double seconds_to_settle = 0.15;
  constexpr int steps_to_measure = 3;
  constexpr double seconds_to_measure = 0.28;
  constexpr double seconds_of_patience = 3;

  EnergyReading last = read();
  const auto step_after = [&](int steps, double seconds) {
    const double start = last.seconds;
    while (steps > 0 || last.seconds - start < seconds) {
      const EnergyReading now = read();
      if (now.joules < last.joules ||
          (now.joules == last.joules && now.seconds - last.seconds > seconds_of_patience))
        throw TuningError(
            "the GPU's energy counter stands still or runs backwards, so energy cannot be measured");
      if (now.joules == last.joules) continue;
      last = now;
      --steps;
    }
    return last;
  };
  const EnergyReading first = step_after(steps_to_settle, seconds_to_settle);
  const EnergyReading final = step_after(steps_to_measure, seconds_to_measure);
  return (final.joules - first.joules) / (final.seconds - first.seconds);
}

}  // namespace warptune
