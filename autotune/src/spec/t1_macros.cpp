// Kernel Tuner puts macros before a source. They are text here too, and not defines, which would make the
// kernel another one to the tables that were tuned without them.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "spec/kernel_source.hpp"
#include "spec/t1.hpp"
#include "spec/text.hpp"

namespace warptune {
namespace {

std::string default_macro(std::string_view name, std::string_view value) {
  return fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name, value);
}

/// Empty unless it is arithmetic on whole numbers and tuned names, which means the same in C.
std::optional<std::string> in_c(const Expression& size, const Space& space) {
  const std::vector<std::string> tuned = space.names();
  const std::string formula = size.text();
  std::string result;
  for (std::string_view rest = formula; !rest.empty();) {
    const auto letters = std::ranges::find_if_not(rest, text::is_name_letter) - rest.begin();
    const bool is_double = rest.starts_with("//") || rest.starts_with("**");
    const std::string_view word = rest.substr(0, is_double ? 2 : std::max<std::ptrdiff_t>(letters, 1));
    rest.remove_prefix(word.size());
    if (word == "cdiv" || word == "//") {
      result += word == "cdiv" ? "WARPTUNE_T1_CDIV" : "/";
    } else if (std::ranges::all_of(word, text::is_digit) || std::ranges::count(tuned, word) != 0 ||
               (word.size() == 1 && std::string_view(" +-*(),").find(word) != std::string_view::npos)) {
      result += word;
    } else {
      return std::nullopt;
    }
  }
  return "(" + result + ")";
}

/// Only for the names that the source uses. One that was not written for Kernel Tuner may declare them
/// itself.
std::string size_macros(std::string_view source, const Options& options) {
  const bool is_for_kernel_tuner = mentions(source, "kernel_tuner");
  std::string macros;
  const auto add = [&](const char* what, const std::vector<Expression>& sizes) {
    constexpr std::array axes{'x', 'y', 'z'};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const std::string name = fmt::format("{}_size_{}", what, axes[axis]);
      if (!mentions(source, name) || (!is_for_kernel_tuner && declares_number(source, name))) continue;
      macros += default_macro(name, in_c(axis < sizes.size() ? sizes[axis] : Expression(1), options.space)
                                        .value_or(fmt::format("int({}Dim.{})", what, axes[axis])));
    }
  };
  add("block", options.block);
  add("grid", options.grid);
  return macros.empty() ? "" : "#define WARPTUNE_T1_CDIV(a, b) (((a) + (b) - 1) / (b))\n" + macros;
}

/// Makes each `#pragma unroll factor` a macro that is empty where the factor is 0, and returns its
/// definition.
std::string make_unrolling_optional(std::string& source, const std::string& factor) {
  const std::string macro = "WARPTUNE_T1_UNROLL_" + factor;
  std::string result;
  for (std::string_view rest = source; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    std::string_view after = line;
    const auto take = [&](std::string_view word) {
      after.remove_prefix(std::min(after.find_first_not_of(" \t"), after.size()));
      const bool is_next = after.starts_with(word);
      if (is_next) after.remove_prefix(word.size());
      return is_next;
    };
    const bool is_pragma = take("#") && take("pragma") && take("unroll") && take(factor) &&
                           (text::trim(after).empty() || take("//"));
    result += is_pragma ? macro + "\n" : line;
  }
  source = std::move(result);
  return fmt::format("#if {0}\n#define {1} _Pragma(\"unroll {0}\")\n#else\n#define {1}\n#endif\n", factor,
                     macro);
}

}  // namespace

Source with_kernel_tuner_macros(const Spec& spec) {
  std::string source = spec.source.text();
  const std::filesystem::path& path = spec.source.path();
  const bool is_compiled = source.starts_with("\177ELF") || text::lower(path.extension().string()) == ".ptx";
  if (is_compiled || text::trim(source).empty()) return spec.source;
  std::string macros = default_macro("kernel_tuner", "1") + size_macros(source, spec.options);
  for (const Space::Axis& axis : spec.options.space.axes()) {
    const auto is_zero = [](const Value& value) { return value == 0; };
    if (axis.name.find("loop_unroll_factor") != std::string::npos &&
        std::ranges::any_of(axis.values, is_zero))
      macros += make_unrolling_optional(source, axis.name);
  }
  return {macros + "#line 1\n" + source, path};
}

}  // namespace warptune
