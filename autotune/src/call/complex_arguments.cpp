#include "call/complex_arguments.hpp"

#include <forward_list>
#include <vector>

#include "device/complex.hpp"
#include "device/packing.hpp"

namespace warptune {

void with_declared_precision(const Call& call, const Signature& interface,
                             FunctionRef<void(const Call&)> action) {
  std::vector<Argument> arguments;
  std::forward_list<std::vector<std::byte>> numbers;
  for (std::size_t index = 0; index < std::min(call.arguments.size(), interface.parameters.size()); ++index) {
    const Parameter& parameter = interface.parameters[index];
    if (!has_other_precision(call.arguments[index], parameter)) continue;
    if (arguments.empty()) arguments.assign(call.arguments.begin(), call.arguments.end());
    std::vector<std::byte>& bytes = numbers.emplace_front(parameter.size);
    pack_argument(parameter, call.arguments[index], bytes.data(),
                  {.kernel = interface.name, .position = index + 1});
    arguments[index] = Argument::object(bytes);
  }
  Call converted = call;
  if (!arguments.empty()) converted.arguments = arguments;
  action(converted);
}

}  // namespace warptune
