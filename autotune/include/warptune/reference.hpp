#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <warptune/call.hpp>
#include <warptune/export.hpp>
#include <warptune/signature.hpp>

namespace warptune {

/// The call that is being tuned, with its writable memory replaced by private copies, and with no grid.
struct WARPTUNE_API ReferenceCall : Call {
  const Signature* signature = nullptr;

  const Argument& operator[](std::string_view parameter) const;
  /// A device address.
  template <class T>
  [[nodiscard]] T* pointer(std::string_view parameter) const {
    return static_cast<T*>((*this)[parameter].memory.data);
  }
  [[nodiscard]] Value value(std::string_view parameter) const;
};

/// What says which outputs are right. At most one of its members is set.
struct Reference {
  /// Writes the right outputs, on the call's stream. A `Kernel` that declares its grid is such a function.
  std::function<void(const ReferenceCall&)> function{};
  /// Another kernel of the same source. It is compiled and launched as the default configuration is, and its
  /// parameters are filled by name.
  std::string kernel{};
  /// Expected values by parameter name, as .npy files. Other outputs are then not compared.
  std::map<std::string, std::filesystem::path> files{};

  Reference() = default;
  template <class F>
    requires std::is_invocable_v<F&, const ReferenceCall&>
  Reference(F callable) : function(std::move(callable)) {}
  Reference(const char* kernel_name) : kernel(kernel_name) {}
  Reference(std::initializer_list<std::pair<const std::string, std::filesystem::path>> expected)
      : files(expected) {}

  [[nodiscard]] bool empty() const { return !function && kernel.empty() && files.empty(); }
};

}  // namespace warptune
