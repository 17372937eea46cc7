#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compile/protocol.hpp"
#include "system/descriptor.hpp"

namespace warptune {

/// Throws a CompileError that lists the architectures, unless ptxas has the request's.
void check_toolkit(const CompileRequest& request);

/// Such as 13000. Read once, since a helper serves one toolkit.
int toolkit_version(const CompileRequest& request);

/// The last part of the toolkit's version: the 88 of 13.0.88.
int cuda_build(const CompileRequest& request);

/// PTX to a cubin. Starting ptxas takes as long as it does to assemble a small kernel, so it is started
/// with this object, and waits while the source is compiled.
class Assembler {
 public:
  explicit Assembler(const CompileRequest& request);
  ~Assembler();

  /// Makes `binary.image` from `binary.ptx`, or finds it in the cache, and fills in the resources.
  void assemble(Binary& binary);

 private:
  class Run;
  std::string run_ptxas(const std::string& ptx);

  const CompileRequest* request_;
  std::vector<std::string> arguments_;
  std::unique_ptr<Run> waiting_;
  /// The waiting run's input.
  Descriptor pipe_;
};

}  // namespace warptune
