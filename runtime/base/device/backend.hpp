#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <warptune/compile.hpp>
#include <warptune/device.hpp>

#include <warptune/function_ref.hpp>
#include "device/module.hpp"
#include "device/target.hpp"
#include "device/tensor_map.hpp"

namespace warptune {

using NativeStream = CUstream_st*;

/// Timestamps in a stream's work.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  /// Takes timestamp `index` when the stream gets here.
  virtual void mark(NativeStream stream, std::size_t index) = 0;
  /// Once the stream has been waited for.
  [[nodiscard]] virtual double microseconds(std::size_t from, std::size_t to) const = 0;
};

/// Who a module is loaded for.
enum class ModuleUse : std::uint8_t {
  /// A graph may hold it, and then it is never unloaded.
  caller,
  /// Private to tuning, with variables of its own.
  trial,
};

/// What a Device does, on CUDA or on the CPU. Never destroyed, so a Device is only a pointer to one.
/// Any thread may call it, with no context current and while another thread captures a graph.
class Backend : private DeviceInfo {
 public:
  explicit Backend(DeviceInfo info) : DeviceInfo(std::move(info)), target_(Target::named(arch)) {}
  virtual ~Backend() = default;

  [[nodiscard]] const DeviceInfo& info() const { return *this; }
  [[nodiscard]] const Target& target() const { return target_; }
  /// Whether another process can use it too.
  [[nodiscard]] virtual bool admits_others() const { return true; }

  /// Releasing waits for the whole device.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  /// In the stream's order, so that releasing waits for nothing.
  virtual void* allocate_on(NativeStream stream, std::size_t bytes) = 0;
  virtual void release_on(NativeStream stream, void* memory) noexcept = 0;
  /// Host memory that kernels can reach. It is never released, since that would wait for the device.
  virtual void* allocate_mapped(std::size_t bytes) = 0;
  /// False if a kernel would certainly fault on this address.
  virtual bool can_reach(const void* memory) = 0;

  /// In any direction. Host memory must stay valid until the stream has been waited for.
  virtual void copy(NativeStream stream, void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(NativeStream stream, void* to, std::uint8_t value, std::size_t bytes) = 0;

  virtual NativeStream create_stream() = 0;
  virtual void destroy_stream(NativeStream stream) noexcept = 0;
  virtual bool is_capturing(NativeStream stream) = 0;
  /// Makes what `later` is given from now on wait for what `earlier` has been given so far.
  virtual void order(NativeStream later, NativeStream earlier) = 0;
  virtual void synchronize(NativeStream stream) = 0;
  virtual void synchronize_all() = 0;

  /// Of a launcher's binary, only the first kernel. `load_module` takes any.
  virtual std::shared_ptr<Module> load(const Binary& binary, ModuleUse use) = 0;
  /// Runs `work` with this device's context current, for one who calls the driver.
  virtual void enter(FunctionRef<void()> work) { work(); }
  virtual std::unique_ptr<Stopwatch> make_stopwatch() = 0;
  /// Returns the problem, or nothing on success.
  virtual std::string encode(const cuda::TensorMapShape&, cuda::EncodedTensorMap&) {
    return "the device has no tensor maps";
  }
  /// Points an encoded map at other memory, which is aligned to 16 bytes.
  virtual void replace_address(cuda::EncodedTensorMap& /*map*/, void* /*data*/) {}

 private:
  friend detail::Access;

  Target target_;
};

struct detail::Access {
  static Backend& backend(Device device) {
    return const_cast<Backend&>(static_cast<const Backend&>(device.info()));
  }
  static Device device(const Backend& backend) { return Device(backend.info()); }
};

inline Backend& backend_of(Device device) { return detail::Access::backend(device); }

inline const Target& target_of(Device device) { return backend_of(device).target(); }

std::shared_ptr<Module> load_module(Device device, const Binary& binary, ModuleUse use);

}  // namespace warptune
