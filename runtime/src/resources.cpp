#include <fmt/format.h>

#include <warptune/resources.hpp>

namespace warptune {

std::string Resources::to_string() const {
  std::string text = fmt::format("{} registers", registers);
  if (shared_bytes != 0) text += fmt::format(", {} bytes of static shared memory", shared_bytes);
  if (stack_bytes != 0) text += fmt::format(", {}-byte stack frame", stack_bytes);
  if (spill_bytes != 0) text += fmt::format(", {} bytes spilled", spill_bytes);
  return serialized_wgmma ? text + ", serialised wgmma" : text;
}

}  // namespace warptune
