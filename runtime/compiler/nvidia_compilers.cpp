#include "nvidia_compilers.hpp"

#include <llvm/Demangle/Demangle.h>

#include <iomanip>
#include <sstream>
#include <warptune/error.hpp>

#include <algorithm>
#include "compile/cuda_version.hpp"
#include "flags.hpp"
#include "register_limit.hpp"
#include "split_source.hpp"

namespace warptune {

std::vector<std::string> common_options(const CompileRequest& request) {
  const Flags flags(request.flags);
  const auto word = [](bool value) { return std::string(value ? "true" : "false"); };
  std::vector<std::string> options{"-arch=compute_" + request.arch.substr(3)};
  if (flags.fast_math) options.emplace_back("--use_fast_math");
  options.insert(options.end(),
                 {"--fmad=" + word(flags.fuse), "--ftz=" + word(flags.flush_denormals),
                  "--prec-div=" + word(flags.precise_division), "--prec-sqrt=" + word(flags.precise_root)});
  if (request.line_info) options.emplace_back("-lineinfo");
  options.push_back("-DWARPTUNE_MAX_SHARED_BYTES=" + std::to_string(request.target().max_shared_bytes()));
  const std::string headers = cuda_target_folder(request.cuda) + "/include";
  for (const std::string& folder : request.include_dirs) options.push_back("-I" + folder);
  options.insert(options.end(),
                 {"-I" + headers, "-I" + headers + "/cccl", "-I" + request.resources + "/include"});
  const auto is_standard = [](const std::string& flag) { return flag.starts_with("-std="); };
  if (std::ranges::none_of(flags.front_end, is_standard)) options.emplace_back("-std=c++20");
  options.insert(options.end(), flags.nvidia.begin(), flags.nvidia.end());
  for (const std::string& folder : flags.system_folders) options.push_back("-I" + folder);
  // Both refuse by name any flag that only Clang has.
  options.insert(options.end(), flags.front_end.begin(), flags.front_end.end());
  return options;
}

std::string source_for(const CompileRequest& request, std::size_t covered, const std::string& prelude) {
  const SplitSource split(request, covered);
  std::ostringstream line;
  line << "#line 1 " << std::quoted(request.path) << '\n';
  const std::string first_line = line.str();
  return "#include \"" + request.resources + "/prelude/" + prelude + "\"\n" + split.early_headers +
         first_line + split.early_source + "\n" + split.defines + first_line + split.rest;
}

void limit_registers(const CompileRequest& request, const std::string& kernel, std::string& ptx) {
  const std::size_t start = ptx.find(')', ptx.find(".entry " + kernel + "("));
  if (start == std::string::npos) throw CompileError("no code was made for " + llvm::demangle(kernel));
  const std::string directives = ptx.substr(start, ptx.find('{', start) - start);
  const std::size_t declared = directives.find(".maxnreg");
  if (declared != std::string::npos && request.max_registers == 0) return;
  const RegisterLimit limit = register_limit(
      request, 0,
      directives.find(".maxntid") != std::string::npos || directives.find(".reqntid") != std::string::npos);
  if (declared != std::string::npos) ptx.insert(start + declared, "// ");
  if (limit.registers != 0) ptx.insert(start + 1, "\n.maxnreg " + std::to_string(limit.registers));
  if (limit.threads != 0) ptx.insert(start + 1, "\n.maxntid " + std::to_string(limit.threads));
}

}  // namespace warptune
