#pragma once

#include <chrono>

namespace warptune {

/// How long a wait may go without a call of `check_interrupt`.
inline constexpr std::chrono::milliseconds interrupt_interval{50};

/// Null removes it.
void install_interrupt_check(void (*check)());
/// Runs the program's check, which may throw.
void check_interrupt();

}  // namespace warptune
