#include "tuning/detached_call.hpp"

#include "system/growing_map.hpp"
#include "system/per_process.hpp"

namespace warptune {
/// One for good, because a program's allocator keeps a pool for each stream that it has seen.
Stream background_stream(Device device) {
  return per_process<GrowingMap<Backend*, OwnedStream>>().find_or_add(&backend_of(device),
                                                                      [&] { return device.create_stream(); });
}

DetachedCall::DetachedCall(const Call& call, const Recipe::Context& context, const Extents& extents,
                           const ValidSpace& space)
    : stream_(background_stream(call.stream.device())),
      footprint_(find_footprint(*context.interface, extents, call, "in the background")),
      grids_(call.grid ? ask_grids(call.grid, space, context, "background tuning") : KeptGrids()),
      call_(call, *context.interface, [](const void* pointer) { return const_cast<void*>(pointer); }),
      memory_({.user = stream_, .owner = call.stream}, footprint_, false) {
  memory_.stand_in(footprint_);
}

}  // namespace warptune
