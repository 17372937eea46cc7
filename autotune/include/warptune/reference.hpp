#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#include <warptune/call.hpp>
#include <warptune/export.hpp>
#include <warptune/expression.hpp>
#include <warptune/signature.hpp>
#include <warptune/source.hpp>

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

  /// For a reference that computes on the host: a copy of a parameter's memory, and the way back.
  template <class T>
  [[nodiscard]] std::vector<T> to_host(std::string_view parameter) const {
    std::vector<T> host(count_of(parameter, dtype_of<T>, sizeof(T)));
    copy(host.data(), pointer<T>(parameter), host.size() * sizeof(T));
    return host;
  }
  template <class T>
  void from_host(std::string_view parameter, const std::vector<T>& host) const {
    check_output(parameter, host.size(), count_of(parameter, dtype_of<T>, sizeof(T)));
    copy(pointer<T>(parameter), host.data(), host.size() * sizeof(T));
  }

 private:
  [[nodiscard]] std::size_t count_of(std::string_view parameter, dtype type, std::size_t element_bytes) const;
  void check_output(std::string_view parameter, std::size_t given, std::size_t count) const;
  void copy(void* to, const void* from, std::size_t bytes) const;
};

/// What says which outputs are right. It is a function, a kernel or files.
struct Reference {
  /// Writes the right outputs, on the call's stream. A `Kernel` that declares its grid is such a function.
  std::function<void(const ReferenceCall&)> function{};
  /// Another kernel of the same source. It is compiled and launched as the default configuration is, and its
  /// parameters are filled by name.
  std::string kernel{};
  /// With a source of its own, the kernel gets no tuned values, and has this grid, in blocks of four warps.
  Source source{};
  std::vector<Expression> grid{};
  /// Expected values by parameter name, as .npy files. Other outputs are then not compared.
  std::map<std::string, std::filesystem::path> files{};
  /// For a kernel that is known to be right. If the data makes every candidate differ, as a NaN can, a call
  /// warns and launches as `nearest` would. `Kernel::tune` still throws.
  bool advisory = false;

  Reference() = default;
  template <class F>
    requires std::is_invocable_v<F&, const ReferenceCall&>
  Reference(F callable) : function(std::move(callable)) {}
  Reference(const char* kernel_name) : kernel(kernel_name) {}
  Reference(std::string kernel_name) : kernel(std::move(kernel_name)) {}
  Reference(Source own_source, std::vector<Expression> own_grid, std::string kernel_name = {})
      : kernel(std::move(kernel_name)), source(std::move(own_source)), grid(std::move(own_grid)) {}
  Reference(std::initializer_list<std::pair<const std::string, std::filesystem::path>> expected)
      : files(expected) {}

  [[nodiscard]] bool is_kernel() const { return !kernel.empty() || !source.empty(); }
  [[nodiscard]] bool empty() const { return !function && !is_kernel() && files.empty(); }
};

}  // namespace warptune
