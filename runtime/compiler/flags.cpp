#include "flags.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// What these allow is always allowed.
constexpr std::array implied{"expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda"};
constexpr std::array with_a_value{"fmad",         "ftz",    "prec-div",      "prec-sqrt",
                                  "maxrregcount", "Xptxas", "ptxas-options", "Xcompiler"};

bool to_switch(const std::string& name, const std::string& value) {
  if (value != "true" && value != "false")
    throw CompileError("--" + name + " takes true or false, not '" + value + "'");
  return value == "true";
}

void apply(Flags& flags, const std::string& name, const std::string& value) {
  if (name == "fmad") flags.fuse = to_switch(name, value);
  if (name == "ftz") flags.flush_denormals = to_switch(name, value);
  if (name == "prec-div") flags.precise_division = to_switch(name, value);
  if (name == "prec-sqrt") flags.precise_root = to_switch(name, value);
  if (name == "maxrregcount" &&
      std::from_chars(value.data(), value.data() + value.size(), flags.max_registers).ec != std::errc())
    throw CompileError("--maxrregcount takes a number, not '" + value + "'");
  if (name != "Xptxas" && name != "ptxas-options") return;
  std::istringstream list(value);
  for (std::string each; std::getline(list, each, ',');) {
    if (each != "-v" && each != "--verbose") flags.ptxas.push_back(each);
  }
}

}  // namespace

Flags::Flags(const std::vector<std::string>& given) {
  for (auto flag = given.begin(); flag != given.end(); ++flag) {
    const std::size_t dashes = std::min(flag->find_first_not_of('-'), flag->size());
    const std::size_t sign = flag->find('=');
    const std::string name = dashes != 0 ? flag->substr(dashes, sign - dashes) : "";
    if (name == "use_fast_math") {
      fast_math = flush_denormals = true;
      precise_division = precise_root = false;
    } else if (std::ranges::count(with_a_value, name) != 0) {
      if (sign == std::string::npos && flag + 1 == given.end()) throw CompileError(*flag + " needs a value");
      apply(*this, name, sign != std::string::npos ? flag->substr(sign + 1) : *++flag);
    } else if (*flag == "-ffp-contract=off") {
      fuse = false;
    } else if (std::ranges::count(implied, name) == 0) {
      front_end.push_back(*flag);
    }
  }
}

}  // namespace warptune
