#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <warptune/function_ref.hpp>
#include <warptune/gemm.hpp>
#include <warptune/kernel.hpp>
#include <warptune/tensor.hpp>

namespace warptune {

/// The process's one Kernel for a shipped spec with some defines. It is never destroyed, so that other static
/// objects can still call it at exit.
struct Instance {
  Kernel kernel;
  /// By a bundle's.
  std::atomic<bool> is_replaced = false;
  std::string name;
  Config defines;
};

const Instance& instance(const std::string& name, const Config& defines);

/// The values of ACTIVATION, in the order of `Activation`.
inline constexpr std::array activation_names{"none", "relu", "gelu", "gelu_tanh", "silu"};

/// Adds a user's expression as the define `define`, with the type of the data that it reads.
void set_expression(Config& defines, const char* name, const char* define, std::string expression,
                    const Memory& data);

/// Remembers an instance, so that a typed function's call takes no lock.
class InstanceSlot {
 public:
  template <class Defines>
  const Kernel& get(const char* name, Defines make_defines) {
    const Instance* known = known_.load(std::memory_order_acquire);
    if (known == nullptr || known->is_replaced.load(std::memory_order_relaxed)) [[unlikely]]
      known = find(name, make_defines);
    return known->kernel;
  }

 private:
  [[gnu::noinline]] const Instance* find(const char* name, FunctionRef<Config()> make_defines) {
    return known_ = &instance(name, make_defines());
  }

  std::atomic<const Instance*> known_ = nullptr;
};

[[noreturn]] void refuse(const char* name, const char* problem);
[[noreturn]] void refuse_type(const char* name, dtype type, bool takes_floats);

/// Throws an ArgumentError that names the kernel.
inline void require(bool holds, const char* name, const char* problem) {
  if (!holds) [[unlikely]]
    refuse(name, problem);
}

/// 0 for bf16, 1 for f16, and 2 for f32. Throws unless it is below `count`.
inline std::size_t type_index(const char* name, dtype type, std::size_t count) {
  if (type == dtype::bf16) return 0;
  if (type == dtype::f16) return 1;
  if (type != dtype::f32 || count < 3) refuse_type(name, type, count > 2);
  return 2;
}

/// A kernel whose only define is TYPE, which is one of the first `Count` of `type_index`.
template <std::size_t Count>
struct Typed {
  const char* name;
  std::array<InstanceSlot, Count> slots{};

  const Kernel& operator[](dtype type) {
    return slots[type_index(name, type, Count)].get(name, [type] { return Config{{"TYPE", type}}; });
  }
};

/// The instances of a kernel that has a type of 16 bits, an activation, and `Forms` forms beside.
template <std::size_t Forms>
struct Activated {
  const char* name;
  std::array<std::array<std::array<InstanceSlot, Forms>, activation_names.size()>, 2> slots{};

  const Kernel& get(dtype type, Activation activation, std::size_t form,
                    FunctionRef<Config()> other_defines) {
    const auto index = static_cast<std::size_t>(activation);
    require(index < activation_names.size(), name, "there is no such activation");
    return slots.at(type_index(name, type, 2)).at(index).at(form).get(name, [&] {
      return Config{{"TYPE", type}, {"ACTIVATION", activation_names.at(index)}}.update(other_defines());
    });
  }
};

inline Argument or_null(const std::optional<Tensor>& tensor) {
  return tensor ? Argument(*tensor) : Argument(nullptr);
}

/// A bundle of version 1 declares no tensors, so its kernels cannot tell that memory is missing.
inline void require_memory(const char* name, bool is_empty, const auto&... memories) {
  require(is_empty || ((memories.data != nullptr) && ...), name, "a tensor is null");
}

/// Wraps around, since a kernel refuses such sizes itself.
inline std::int64_t wrapping_product(std::int64_t one, std::int64_t other) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(one) * static_cast<std::uint64_t>(other));
}

// What a typed function does with its kernel and arguments.
inline constexpr auto launching = [](const Kernel& kernel, const Stream& stream, const auto&... arguments) {
  kernel(stream, arguments...);
};
inline constexpr auto tuning = [](const Kernel& kernel, const Stream& stream, const auto&... arguments) {
  return kernel.tune(stream, arguments...);
};

}  // namespace warptune
