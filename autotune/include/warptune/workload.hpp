#pragma once

#include <memory>
#include <string>
#include <warptune/call.hpp>
#include <warptune/export.hpp>
#include <warptune/npy.hpp>
#include <warptune/spec.hpp>

namespace warptune {

namespace detail {
class WorkloadSeries;
}
struct CapturedCall;

/// A call's arguments, made on a device from a spec or a capture. The same input always gives the same data.
class WARPTUNE_API Workload {
 public:
  /// `signature` is the kernel's. Values of the shape that are not parameters become hints.
  Workload(const Spec& spec, const Signature& signature, Device device, const Config& shape);
  /// Without recorded data, floats are random and all else is zero. Sizes, alignments and overlaps are as
  /// they were.
  Workload(const CapturedCall& captured, const Signature& signature, Device device);
  /// As the first, with the buffers' types and sizes but no memory behind them, so it must not be launched.
  static Workload outline(const Spec& spec, const Signature& signature, Device device, const Config& shape);
  Workload(Workload&&) noexcept;
  Workload& operator=(Workload&&) noexcept;
  ~Workload();

  /// On the device's default stream, with no grid unless a capture recorded one. Valid while the workload
  /// lives.
  [[nodiscard]] Call call() const;

  [[nodiscard]] std::vector<std::string> buffer_names() const;
  /// A buffer's content, once the device has finished.
  [[nodiscard]] HostArray read(const std::string& buffer) const;

 private:
  friend detail::WorkloadSeries;
  class State;
  class FromSpec;
  class FromCapture;
  explicit Workload(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace warptune
