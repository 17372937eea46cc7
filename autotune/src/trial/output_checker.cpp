#include "trial/output_checker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "trial/device_turn.hpp"

namespace warptune {
namespace {

/// Each costs a copy of all outputs.
constexpr std::ptrdiff_t most_groups_kept = 4;

std::string element_text(Stream stream, const void* data, dtype type, std::size_t index) {
  std::uint64_t bits = 0;
  const auto turn = take_turn(stream.device());
  backend_of(stream.device())
      .copy(stream.native(), &bits, static_cast<const std::byte*>(data) + (index * size_of(type)),
            size_of(type));
  stream.synchronize();
  return fmt::format("{:.{}g}", load_number(type, &bits), is_floating(type) && type != dtype::f64 ? 7 : 16);
}

HostArray copy_to_host(Stream stream, const void* data, const Comparer::Arrays& arrays) {
  HostArray array{.type = is_packed(arrays.type) ? dtype::u8 : arrays.type,
                  .shape = {static_cast<std::int64_t>(arrays.count)},
                  .bytes = std::vector<std::byte>(arrays.count * arrays.size)};
  const auto turn = take_turn(stream.device());
  backend_of(stream.device()).copy(stream.native(), array.bytes.data(), data, array.bytes.size());
  stream.synchronize();
  return array;
}

bool holds_whole_elements(std::uintptr_t address, dtype type) {
  return type != dtype::opaque && address % size_of(type) == 0;
}

}  // namespace

OutputChecker::OutputChecker(const MemoryStreams& streams, const Comparer& comparer,
                             const Footprint& footprint, const Snapshot& copies, Agreement agreement)
    : streams_(streams),
      comparer_(&comparer),
      copies_(&copies),
      agreement_(std::move(agreement)),
      has_reference_(footprint.has_expected()),
      has_blank_inputs_(reads_only_zeros(footprint)) {
  const auto turn = take_turn(streams.user.device());
  if (has_reference_) groups_.emplace_back();
  for (const Footprint::Output& output : footprint.outputs) {
    const bool is_typed = holds_whole_elements(output.address, output.type);
    const dtype type = is_typed ? output.type : dtype::u8;
    if (output.bytes < size_of(type)) continue;
    outputs_.push_back({.name = output.name,
                        .arrays = {.actual = copies.redirect(reinterpret_cast<void*>(output.address)),
                                   .initial = footprint.content_at(output.address),
                                   .count = output.bytes / size_of(type),
                                   .type = type},
                        .is_typed = is_typed,
                        .marks = StreamMemory(streams, output.bytes / size_of(type))});
    if (has_reference_) groups_.front().expectations.push_back(expect(outputs_.back(), output.expected));
  }
}

bool OutputChecker::reads_only_zeros(const Footprint& footprint) const {
  return !footprint.inputs.empty() &&
         std::ranges::all_of(footprint.inputs, [&](const Footprint::Input& input) {
           return is_floating(input.type) && input.bytes != 0 &&
                  holds_whole_elements(input.address, input.type) &&
                  comparer_->largest({.expected = footprint.content_at(input.address),
                                      .count = input.bytes / size_of(input.type),
                                      .type = input.type}) == 0;
         });
}

OutputChecker::Expectation OutputChecker::expect(const Output& output, const void* values) const {
  Comparer::Arrays arrays = output.arrays;
  arrays.expected = values;
  return {.arrays = arrays, .bounds = comparer_->bounds_for(arrays, agreement_)};
}

Admission OutputChecker::check(FunctionRef<void()> launch) {
  Admission admission;
  if (!has_reference_) {
    admission.membership = classify();
  } else if (const std::string difference = difference_from(groups_.front()); !difference.empty()) {
    return {.rejected = Reason::wrong, .detail = "it differs from the reference: " + difference};
  }
  Group& group = groups_[admission.membership.group];
  find_coverage(group, launch, admission);
  group.writes_all = std::ranges::all_of(admission.coverage, [](const std::optional<Unwritten>& each) {
    return each && each->values + each->zeros == 0;
  });
  return admission;
}

bool OutputChecker::disturb_ahead() const {
  // A program's function would be shown the results of disturbed data for every candidate.
  if (agreement_.compare) return false;
  if (groups_.empty() || !groups_.front().writes_all || groups_.front().expectations.empty()) return false;
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    comparer_->disturb(Comparer::Step::disturb_all, groups_.front().expectations[index].arrays,
                       outputs_[index].marks.data());
  }
  return true;
}

std::optional<Admission> OutputChecker::check_disturbed() {
  Group& group = groups_.front();
  Admission admission;
  bool is_telling = false;
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const auto& [arrays, bounds, memory] = group.expectations[index];
    const Comparer::Writes unwritten =
        comparer_->probe(Comparer::Step::count, arrays, outputs_[index].marks.data(), bounds);
    if (unwritten.found != 0 || comparer_->compare(arrays, bounds).count != 0) return std::nullopt;
    is_telling |= unwritten.is_telling;
    admission.coverage.emplace_back(Unwritten{.output = outputs_[index].name});
  }
  ++group.members;
  if (!has_reference_) admission.membership.differences.resize(groups_.size());
  admission.is_conclusive = is_telling && !has_blank_inputs_;
  return admission;
}

Membership OutputChecker::classify() {
  Membership membership{.differences = std::vector<std::string>(groups_.size())};
  for (Group& group : groups_) {
    if (group.expectations.size() == outputs_.size()) {
      membership.differences[membership.group] = difference_from(group);
      if (membership.differences[membership.group].empty()) {
        ++group.members;
        return membership;
      }
    }
    ++membership.group;
  }
  const Stream stream = streams_.user;
  const auto turn = take_turn(stream.device());
  make_room();
  Group fresh;
  for (const Output& output : outputs_) {
    StreamMemory memory(streams_, output.arrays.count * output.arrays.size);
    backend_of(stream.device()).copy(stream.native(), memory.data(), output.arrays.actual, memory.bytes());
    fresh.expectations.push_back(expect(output, memory.data()));
    fresh.expectations.back().memory = std::move(memory);
  }
  groups_.push_back(std::move(fresh));
  return membership;
}

/// The smallest group is the least likely to become the majority.
void OutputChecker::make_room() {
  const auto is_kept = [](const Group& group) { return !group.expectations.empty(); };
  if (std::ranges::count_if(groups_, is_kept) < most_groups_kept) return;
  std::ranges::min_element(groups_, {}, [&](const Group& group) {
    return is_kept(group) ? group.members : SIZE_MAX;
  })->expectations.clear();
}

std::string OutputChecker::difference_from(const Group& group) const {
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const auto& [arrays, bounds, memory] = group.expectations[index];
    if (agreement_.compare) {
      const std::string& name = outputs_[index].name;
      const Match match = agreement_.compare(name, copy_to_host(streams_.user, arrays.actual, arrays),
                                             copy_to_host(streams_.user, arrays.expected, arrays));
      if (match.agrees) continue;
      return fmt::format("compare rejects {}{}{}", name, match.reason.empty() ? "" : ": ", match.reason);
    }
    const Comparer::Differences found = comparer_->compare(arrays, bounds);
    if (found.count == 0) continue;
    return fmt::format("{} of {} values of {} differ, first at [{}]: {} against {}", found.count,
                       arrays.count, outputs_[index].name, found.first,
                       element_text(streams_.user, arrays.actual, arrays.type, found.first),
                       element_text(streams_.user, arrays.expected, arrays.type, found.first));
  }
  return {};
}

void OutputChecker::find_coverage(const Group& group, FunctionRef<void()> launch, Admission& admission) {
  using Step = Comparer::Step;
  const auto probe = [&](Step step, std::size_t index) {
    const Expectation& expected = group.expectations[index];
    return comparer_->probe(step, expected.arrays, outputs_[index].marks.data(), expected.bounds);
  };
  bool is_telling = false;
  std::vector<std::size_t> doubtful;
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const Comparer::Writes unchanged = probe(Step::mark, index);
    const Output& output = outputs_[index];
    is_telling |= unchanged.is_telling;
    admission.coverage.emplace_back();
    if (output.is_read || !output.is_typed) continue;
    admission.coverage.back() = Unwritten{.output = output.name};
    if (unchanged.found != 0) doubtful.push_back(index);
  }
  // One output at a time, since another may be an input that was not declared const.
  for (const std::size_t index : doubtful) {
    {
      const auto turn = take_turn(streams_.user.device());
      copies_->restore();
      comparer_->disturb(Step::disturb, group.expectations[index].arrays, outputs_[index].marks.data());
    }
    launch();
    const Comparer::Writes unwritten = probe(Step::count, index);
    Output& output = outputs_[index];
    output.is_read = !difference_from(group).empty();
    is_telling |= unwritten.is_telling && !output.is_read;
    admission.coverage[index] = output.is_read
                                    ? std::nullopt
                                    : std::optional(Unwritten{.output = output.name,
                                                              .values = unwritten.found - unwritten.zeros,
                                                              .zeros = unwritten.zeros});
  }
  admission.is_conclusive = is_telling && !has_blank_inputs_;
}

}  // namespace warptune
