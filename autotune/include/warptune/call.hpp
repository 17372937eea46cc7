#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <warptune/argument.hpp>
#include <warptune/config.hpp>
#include <warptune/device.hpp>
#include <warptune/grid.hpp>
#include <warptune/special_arguments.hpp>

namespace warptune {

/// A `Grid`, a `Launch`, or a callback from the configuration to either.
template <class T>
concept GridSource =
    detail::is_one_of<std::remove_cvref_t<T>, Grid, Launch> || ConfigCallback<std::remove_reference_t<T>>;

/// A borrowed `GridSource`, or none.
class GridRef {
 public:
  GridRef() = default;
  template <GridSource T>
    requires(!std::is_same_v<std::remove_cvref_t<T>, GridRef>)
  GridRef(T&& source) : resolve_(&resolve<std::remove_reference_t<T>>) {
    if constexpr (std::is_function_v<std::remove_reference_t<T>>) {
      source_ = reinterpret_cast<void*>(&source);
    } else {
      source_ = const_cast<std::remove_cvref_t<T>*>(std::addressof(source));
    }
  }

  explicit operator bool() const { return resolve_ != nullptr; }
  [[nodiscard]] Launch launch_for(const Config& config) const { return resolve_(source_, config); }

 private:
  static Grid copy_of(const Grid& grid) {
    return {detail::read_alone(grid.x), detail::read_alone(grid.y), detail::read_alone(grid.z)};
  }

  static Launch to_launch(const Grid& grid) { return {.grid = copy_of(grid)}; }
  static Launch to_launch(const Launch& launch) {
    return {.grid = copy_of(launch.grid),
            .shared_bytes = detail::read_alone(launch.shared_bytes),
            .cluster = copy_of(launch.cluster),
            .cooperative = launch.cooperative,
            .pdl = launch.pdl};
  }

  template <class T>
  static Launch resolve(void* erased, const Config& config) {
    T& source = *reinterpret_cast<T*>(erased);
    if constexpr (ConfigCallback<T>) {
      return to_launch(detail::call_with_config(source, config));
    } else {
      return to_launch(source);
    }
  }

  void* source_ = nullptr;
  Launch (*resolve_)(void*, const Config&) = nullptr;
};

/// A call whose arguments are listed at run time. It borrows all of its parts.
struct Call {
  Stream stream;
  GridRef grid{};
  std::span<const Argument> arguments{};
  std::span<const Hint> hints{};
};

namespace detail {

/// Sorts a C++ argument pack into the parts of a `Call`, on the stack.
template <class... Args>
class CallStorage {
 public:
  explicit CallStorage(const Stream& stream, Args&... args)
      : call_{.stream = {stream.device(), stream.native()}} {
    std::size_t argument = 0;
    std::size_t hint = 0;
    [[maybe_unused]] const auto sort = [&]<class T>(T* each) {
      if constexpr (GridSource<T>) {
        call_.grid = *each;
      } else if constexpr (is_hint<T>) {
        std::construct_at(&hints_[hint++], *each);
      } else {
        std::construct_at(&arguments_[argument++], *each);
      }
    };
    (sort(std::addressof(args)), ...);
    call_.arguments = arguments_;
    call_.hints = hints_;
  }
  CallStorage(const CallStorage&) = delete;
  CallStorage& operator=(const CallStorage&) = delete;

  [[nodiscard]] const Call& call() const { return call_; }

 private:
  template <class T>
  static constexpr bool is_hint = std::is_same_v<std::remove_cv_t<T>, Hint>;
  static constexpr std::size_t hint_count = (std::size_t{is_hint<Args>} + ... + 0);
  static constexpr std::size_t grid_count = (std::size_t{GridSource<Args>} + ... + 0);
  static_assert(grid_count <= 1, "a call takes one grid");

  Call call_;
  // In unions, so that they are written once and not zeroed first.
  union {
    std::array<Argument, sizeof...(Args) - hint_count - grid_count> arguments_;
  };
  union {
    std::array<Hint, hint_count> hints_;
  };
};

}  // namespace detail
}  // namespace warptune
