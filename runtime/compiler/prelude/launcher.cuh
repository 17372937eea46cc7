// Follows the prelude on a launcher's host side: it calls the launcher with the packed arguments. It keeps to
// C++17, which a source may ask for.

#pragma clang system_header

#include <type_traits>
#include <utility>

#include "../host/launcher_abi.hpp"

extern "C" cudaStream_t __warptune_stream();
extern "C" void __warptune_returned(long long status, bool is_cuda_error);

namespace __warptune {

/// Becomes a pointer to the DLTensor of whichever dlpack.h the source includes.
struct AnyTensor {
  warptune::launcher::PackedTensor packed;

  template <class T, class = decltype(std::declval<T&>().byte_offset)>
  operator T*() {
    packed.shape = packed.own_shape;
    packed.strides = packed.own_strides;
    return packed.rank < 0 ? nullptr : reinterpret_cast<T*>(&packed);
  }
};

// Each kind of parameter is held by a type whose `get` gives the argument. The compiler tells them apart in
// the same way when it reads the signature.

template <class T, class = void>
struct Held {
  static_assert(std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>,
                "a launcher takes numbers, pointers, plain structs, DLTensor*, TensorView and cudaStream_t");
  explicit Held(const void* packed) { __builtin_memcpy(bytes, packed, sizeof bytes); }
  T& get() { return *reinterpret_cast<T*>(bytes); }
  alignas(T) unsigned char bytes[sizeof(T)];
};

template <>
struct Held<cudaStream_t> {
  explicit Held(const void* /*packed*/) {}
  cudaStream_t& get() { return stream; }
  cudaStream_t stream = __warptune_stream();
};

struct HeldTensor {
  explicit HeldTensor(const void* packed) { __builtin_memcpy(&tensor.packed, packed, sizeof tensor.packed); }
  AnyTensor tensor;
};

template <class T>
struct Held<T*, std::void_t<decltype(std::declval<T&>().byte_offset), decltype(std::declval<T&>().ndim)>>
    : HeldTensor {
  using HeldTensor::HeldTensor;
  T* get() { return tensor; }
};

template <class T>
inline constexpr bool is_view = false;

template <class T>
struct Held<T, std::enable_if_t<is_view<T>>> : HeldTensor {
  using HeldTensor::HeldTensor;
  T get() { return T(tensor); }
};

template <class T>
struct Held<T, std::enable_if_t<is_view<std::decay_t<decltype(std::declval<T&>().value())>>>> : HeldTensor {
  using HeldTensor::HeldTensor;
  T get() {
    return tensor.packed.rank < 0 ? T() : T(std::decay_t<decltype(std::declval<T&>().value())>(tensor));
  }
};

/// The place of a parameter's argument. Streams have none.
template <class... Parameters>
constexpr int place_of(std::size_t index) {
  constexpr bool is_stream[] = {std::is_same_v<Parameters, cudaStream_t>..., false};
  int place = 0;
  for (std::size_t each = 0; each < index; ++each) place += is_stream[each] ? 0 : 1;
  return is_stream[index] ? -1 : place;
}

template <class... Parameters, class Function, std::size_t... Index>
auto unpack(Function function, void** arguments, std::index_sequence<Index...> /*indices*/) {
  [[maybe_unused]] const auto at = [arguments](int place) { return place < 0 ? nullptr : arguments[place]; };
  return function(Held<Parameters>(at(place_of<Parameters...>(Index))).get()...);
}

template <class Result, class... Parameters>
void call(Result (*launcher)(Parameters...), void** arguments) {
  static_assert(std::is_void_v<Result> || std::is_integral_v<Result> || std::is_enum_v<Result>,
                "a launcher returns nothing, a status that is 0 after success, or a bool that is true then");
  const auto run = [&] {
    return unpack<std::decay_t<Parameters>...>(launcher, arguments, std::index_sequence_for<Parameters...>());
  };
  if constexpr (std::is_same_v<Result, bool>) {
    __warptune_returned(run() ? 0 : 1, false);
  } else if constexpr (std::is_integral_v<Result> || std::is_enum_v<Result>) {
    __warptune_returned(static_cast<long long>(run()), std::is_same_v<Result, cudaError_t>);
  } else {
    run();
  }
}

}  // namespace __warptune

namespace tvm::ffi {
class TensorView;
}
template <>
inline constexpr bool __warptune::is_view<tvm::ffi::TensorView> = true;
