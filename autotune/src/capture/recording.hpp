#pragma once

// Turns a live kernel and its calls into records. What cannot be kept becomes a record's `problem`.

#include "call/extents.hpp"
#include "capture/data_budget.hpp"
#include "capture/records.hpp"

namespace warptune {

/// With no calls.
KernelRecord record_kernel(const Definition& definition, SharedVariables& variables, const std::string& name,
                           const Config& device);

/// Adds the arguments, their memory's layout and the grid's answers.
void record_arguments(const Call& call, const Recipe::Context& context, const Extents& extents,
                      const ValidSpace& space, CallRecord& record);

/// Copies the regions that `has_room_for(region, bytes copied so far)` lets in, and waits for the stream.
void record_data(Stream stream, FunctionRef<bool(const RegionRecord&, std::uint64_t)> has_room_for,
                 CallRecord& record);

}  // namespace warptune
