#include <algorithm>
#include <charconv>
#include <warptune/range.hpp>

namespace warptune {

std::optional<Range> Range::parse(std::string name, std::string_view text) {
  const auto read = [](std::string_view digits, std::int64_t& number) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return error == std::errc() && end == digits.data() + digits.size();
  };
  Range range{.name = std::move(name)};
  const std::size_t dots = text.find("..");
  const bool is_range = dots != std::string_view::npos && read(text.substr(0, dots), range.first) &&
                        read(text.substr(dots + 2), range.last) && range.first >= 1 &&
                        range.first <= range.last && range.last <= largest;
  return is_range ? std::optional(std::move(range)) : std::nullopt;
}

std::string Range::text() const { return std::to_string(first) + ".." + std::to_string(last); }

std::vector<Range> ranges_of(const Config& key) {
  std::vector<Range> ranges;
  for (const auto& [name, value] : key) {
    if (!value.is_text()) continue;
    if (std::optional<Range> range = Range::parse(name, value.text())) ranges.push_back(std::move(*range));
  }
  std::ranges::sort(ranges, {}, &Range::name);
  return ranges;
}

std::optional<Config> overlap(const Config& key, const Config& other) {
  std::vector<Range> own = ranges_of(key);
  const std::vector<Range> others = ranges_of(other);
  if (own.empty() || !std::ranges::equal(own, others, {}, &Range::name, &Range::name)) return std::nullopt;
  Config common = key;
  Config counterpart = other;
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    Range& range = own[axis];
    range.first = std::max(range.first, others[axis].first);
    range.last = std::min(range.last, others[axis].last);
    if (range.first > range.last) return std::nullopt;
    common.set(range.name, range.text());
    counterpart.set(range.name, range.text());
  }
  return common == counterpart ? std::optional(std::move(common)) : std::nullopt;
}

}  // namespace warptune
