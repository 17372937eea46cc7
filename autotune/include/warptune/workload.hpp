#pragma once

#include <memory>
#include <string>
#include <warptune/call.hpp>
#include <warptune/export.hpp>
#include <warptune/npy.hpp>
#include <warptune/spec.hpp>

namespace warptune {

/// A spec's arguments for one shape, made on a device. The same spec and shape always give the same data.
class WARPTUNE_API Workload {
 public:
  /// `signature` is the kernel's. Values of the shape that are not parameters become hints.
  Workload(const Spec& spec, const Signature& signature, Device device, const Config& shape);
  Workload(Workload&&) noexcept;
  Workload& operator=(Workload&&) noexcept;
  ~Workload();

  /// On the device's default stream, with no grid. Valid while the workload lives.
  [[nodiscard]] Call call() const;

  [[nodiscard]] std::vector<std::string> buffer_names() const;
  /// A buffer's content, once the device has finished.
  [[nodiscard]] HostArray read(const std::string& buffer) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warptune
