#include "nvptx_target.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <warptune/error.hpp>

#include "codegen.hpp"
#include "command_line.hpp"
#include "system/files.hpp"
#include "system/process.hpp"

namespace warptune {
namespace {

void set_launch_attributes(llvm::Function& kernel, const KernelFacts& facts, const CompileRequest& request) {
  if (!facts.cluster_dims.empty()) kernel.addFnAttr("nvvm.cluster_dim", facts.cluster_dims);
  const int max_registers = request.max_registers != 0 ? request.max_registers : facts.max_registers;
  // Up to 256 threads launch with any number of registers, so ptxas is left as free as nvcc leaves it.
  constexpr int threads_that_always_fit = 256;
  if (max_registers != 0) {
    kernel.addFnAttr("nvvm.maxnreg", std::to_string(max_registers));
  } else if (request.block_threads > threads_that_always_fit && !kernel.hasFnAttribute("nvvm.maxntid")) {
    kernel.addFnAttr("nvvm.maxntid", std::to_string(request.block_threads));
  }
}

void assemble(const CompileRequest& request, Binary& binary) {
  const Descriptor ptx = Descriptor::in_memory(binary.ptx);
  const Descriptor report = Descriptor::in_memory();
  const Descriptor cubin = Descriptor::in_memory();
  std::vector<std::string> command{request.cuda + "/bin/ptxas", "-v", "-arch=" + request.arch};
  if (binary.ptx.find("\t.loc\t") != std::string::npos) command.emplace_back("-lineinfo");
  command.insert(command.end(), {"/proc/self/fd/0", "-o", "/proc/self/fd/3"});
  const std::string failure = Process(command, {ptx.get(), report.get(), report.get(), cubin.get()}).wait();

  std::string text = read_file(report.path());
  const std::string_view input = "/proc/self/fd/0";
  for (std::size_t at = text.find(input); at != std::string::npos; at = text.find(input)) {
    text.replace(at, input.size(), "PTX");
  }
  if (failure.starts_with("signal")) throw Error("ptxas ended with " + failure);
  if (!failure.empty()) throw CompileError(request.path + ": the PTX does not assemble:\n" + text);
  binary.log += text;
  binary.image = read_file(cubin.path());
}

}  // namespace

void compile_for_gpu(llvm::Module& module, const KernelFacts& facts, const CompileRequest& request,
                     Binary& binary) {
  llvm::Function& kernel = *module.getFunction(binary.symbol);
  set_launch_attributes(kernel, facts, request);
  const auto machine = make_machine(module.getTargetTriple().str(), request.arch,
                                    kernel.getFnAttribute("target-features").getValueAsString().str());
  optimize(module, *machine);
  if (request.keep_ir) binary.ir = print_ir(module);
  binary.ptx = emit(module, *machine);
  assemble(request, binary);

  static const int version = cuda_version(request);
  binary.cuda_version = version;
  binary.compiler += ", CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace warptune
