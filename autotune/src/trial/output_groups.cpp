#include "trial/output_groups.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warptune {
namespace {

/// Each costs a copy of all outputs.
constexpr std::ptrdiff_t most_groups_kept = 4;

std::string element_text(Stream stream, const std::byte* data, dtype type, std::size_t index) {
  std::uint64_t bits = 0;
  backend_of(stream.device()).copy(stream.native(), &bits, data + (index * size_of(type)), size_of(type));
  stream.synchronize();
  return fmt::format("{:.{}g}", load_number(type, &bits), is_floating(type) && type != dtype::f64 ? 7 : 16);
}

}  // namespace

OutputGroups::Membership OutputGroups::classify() {
  Membership membership{.group = 0, .differences = std::vector<std::string>(groups_.size())};
  for (Group& group : groups_) {
    if (group.copies.size() == outputs_.size()) {
      membership.differences[membership.group] = difference_from(group);
      if (membership.differences[membership.group].empty()) {
        ++group.members;
        return membership;
      }
    }
    ++membership.group;
  }
  make_room();
  Group fresh;
  for (const Output& output : outputs_) {
    StreamMemory memory(stream_, output.count * size_of(output.type));
    backend_of(stream_.device()).copy(stream_.native(), memory.data(), output.data, memory.bytes());
    fresh.copies.push_back(
        {.memory = std::move(memory),
         .bounds = comparer_->bounds_for(output.data, output.type, output.count, tolerance_)});
  }
  groups_.push_back(std::move(fresh));
  return membership;
}

std::string OutputGroups::difference_from(const Group& group) const {
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const Output& output = outputs_[index];
    const Copy& expected = group.copies[index];
    const auto found =
        comparer_->compare(output.data, expected.memory.data(), output.type, output.count, expected.bounds);
    if (found.count == 0) continue;
    return fmt::format("{} of {} values of {} differ, first at [{}]: {} against {}", found.count,
                       output.count, output.name, found.first,
                       element_text(stream_, output.data, output.type, found.first),
                       element_text(stream_, expected.memory.data(), output.type, found.first));
  }
  return {};
}

/// The smallest group is the least likely to become the majority.
void OutputGroups::make_room() {
  if (std::ranges::count_if(groups_, [](const Group& group) { return !group.copies.empty(); }) <
      most_groups_kept)
    return;
  std::ranges::min_element(groups_, {}, [](const Group& group) {
    return group.copies.empty() ? SIZE_MAX : group.members;
  })->copies.clear();
}

}  // namespace warptune
