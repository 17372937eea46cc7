#include <cstdio>
#include <warptune/warptune.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "printing.hpp"

namespace cli {
namespace {

namespace wt = warptune;

wt::Spec spec_of(const CompileCommand& command) {
  wt::Spec spec =
      is_source_file(command.input) ? wt::Spec{.source = wt::read(command.input)} : load_spec(command.input);
  command.apply_to(spec.define(parse_defines(command.defines)));
  spec.options.include_dirs.insert(spec.options.include_dirs.end(), command.include_dirs.begin(),
                                   command.include_dirs.end());
  if (!command.kernel.empty() && spec.options.stages.empty() && spec.options.implementations.empty())
    spec.options.name = command.kernel;
  if (!command.launcher.empty()) spec.options.launcher = command.launcher;
  return spec;
}

/// A kernel with stages has a binary for each, and --kernel picks one.
const wt::Binary& pick(const std::vector<wt::Binary>& binaries, const std::string& kernel) {
  if (binaries.size() == 1) return binaries.front();
  std::string names;
  for (const wt::Binary& binary : binaries) {
    const std::string& name = binary.signature.name;
    if (name == kernel || name.starts_with(kernel + "<")) return binary;
    names += (names.empty() ? "" : ", ") + name;
  }
  throw UsageError("there are several stages, so pick one with --kernel: " + names);
}

std::string content_of(const wt::Binary& binary, const CompileCommand& command) {
  if (command.emit == "signature") return signature_text(binary.signature, command.json);
  const bool is_cubin = binary.arch != "cpu" && binary.image != binary.ptx;
  if (command.emit == "cubin" && is_cubin) return binary.image;
  if (command.emit == "ptx" && !binary.ptx.empty()) return binary.ptx;
  if (command.emit == "ir" && !binary.ir.empty()) return binary.ir;
  if (!binary.compiler.empty() && !binary.compiler.starts_with("LLVM"))
    throw UsageError("NVRTC and nvcc give no IR; use --emit ptx");
  throw UsageError("there is no " + command.emit + " for " +
                   (binary.arch == "cpu" ? "the CPU; use --emit ir" : "a ready-made kernel"));
}

}  // namespace

void CompileCommand::run() const {
  if (emit == "cubin" && output.empty()) throw UsageError("--emit cubin needs -o FILE");
  check_distinct(input, output);
  const std::vector<wt::Binary> binaries = spec_of(*this).kernel().compile(arch, {}, emit == "ir");
  const wt::Binary& binary = pick(binaries, kernel);
  const std::string content = content_of(binary, *this);
  print(stderr, binary.log);
  if (!output.empty()) write_output(output, content);
  if (json && emit != "signature") {
    print(stdout, compiled_json(binary, emit, output.empty() ? content : "", output));
  } else if (json || output.empty()) {
    print(stdout, content);
  }
}

}  // namespace cli
