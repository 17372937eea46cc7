#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "device/backend.hpp"
#include "device/launcher_abi.hpp"

namespace warptune::launcher {

/// What a launcher's host code can reach on one device.
struct Loaded {
  struct Variable {
    /// Null if no kernel has it.
    void* address;
    std::size_t bytes;
  };

  std::string name;
  Backend* backend;
  std::vector<std::shared_ptr<Module>> kernels{};
  std::vector<Variable> variables{};
};

/// One run of a launcher's host code, and the services that it asks for meanwhile.
struct HostCall : Call {
  HostCall(const Loaded& launcher, NativeStream on);

  /// Throws the first thing that went wrong.
  void run(Entry entry, void** arguments);

  [[nodiscard]] NativeStream native_stream() const { return static_cast<NativeStream>(stream); }

  const Loaded* loaded;
  std::exception_ptr failure;
};

}  // namespace warptune::launcher
