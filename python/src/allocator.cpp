#include "allocator.hpp"

#include <warptune/allocator.hpp>
#include <warptune/error.hpp>

#include "interpreter.hpp"

namespace warptune::python {

void lend_allocator(nb::handle framework, Device device) {
  const nb::object functions = framework.attr("allocator")(device.info().ordinal);
  if (functions.is_none()) return;
  static auto& for_good = *new nb::list;
  const auto allocate = [callback = Callback(functions[0], for_good)](Stream stream, std::size_t bytes) {
    std::uintptr_t address = 0;
    try {
      callback.visit([&](nb::handle function) {
        address =
            nb::cast<std::uintptr_t>(function(reinterpret_cast<std::uintptr_t>(stream.native()), bytes));
      });
    } catch (const OutOfMemoryError&) {  // NOLINT(bugprone-empty-catch): null says so
    }
    return reinterpret_cast<void*>(address);
  };
  const auto release = [callback = Callback(functions[1], for_good)](void* memory) {
    try {
      callback.visit([&](nb::handle function) { function(reinterpret_cast<std::uintptr_t>(memory)); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): Python is exiting, or the GPU is lost
    }
  };
  in_library([&] { set_allocator(device, {.allocate = allocate, .release = release}); });
}

}  // namespace warptune::python
