#pragma once

#include <functional>
#include <stop_token>

namespace warptune {

// Background tuning runs one job at a time, on one thread for the whole process.

/// Whether another job may wait. Each holds copies of a call's memory, so few may.
bool background_has_room();

/// The job should end soon after its token asks it to.
void run_in_background(const void* owner, std::function<void(std::stop_token)> job);

/// On a thread of its own, so that it waits behind no tuning. It holds no memory of a call, so any number may
/// wait.
void compile_ahead(const void* owner, std::function<void()> job);

/// Returns once none of the owner's compiles is waiting or running.
void wait_for_compiles(const void* owner);

/// Drops the owner's waiting jobs, and stops and waits for its running one. Null stands for every owner.
void cancel_background(const void* owner);

}  // namespace warptune
