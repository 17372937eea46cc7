#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/stream_memory.hpp"
#include "trial/comparer.hpp"

namespace warptune {

/// Sorts candidates into groups whose outputs agree, keeping the outputs of each group's first member.
class OutputGroups {
 public:
  struct Output {
    std::string name;
    const std::byte* data;
    dtype type;
    std::size_t count;
  };
  struct Membership {
    std::size_t group = 0;
    /// By group: how the outputs differ from that group's, if they were compared.
    std::vector<std::string> differences;
  };

  OutputGroups(Stream stream, const Comparer& comparer, std::vector<Output> outputs,
               const Tolerance& tolerance)
      : stream_(stream), comparer_(&comparer), outputs_(std::move(outputs)), tolerance_(tolerance) {}

  /// For the outputs as they now are.
  Membership classify();
  /// How they differ from the first group's, or nothing.
  [[nodiscard]] std::string difference_from_first() const { return difference_from(groups_.front()); }

 private:
  struct Copy {
    StreamMemory memory;
    Comparer::Bounds bounds;
  };
  struct Group {
    /// Empty once the group has had to make room.
    std::vector<Copy> copies;
    std::size_t members = 1;
  };

  [[nodiscard]] std::string difference_from(const Group& group) const;
  void make_room();

  Stream stream_;
  const Comparer* comparer_;
  std::vector<Output> outputs_;
  Tolerance tolerance_;
  std::vector<Group> groups_;
};

}  // namespace warptune
