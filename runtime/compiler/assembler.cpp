#include "assembler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <warptune/error.hpp>

#include <llvm/ADT/StringExtras.h>
#include "cache/cache.hpp"
#include "compile/cuda_version.hpp"
#include "flags.hpp"
#include "kernel_name.hpp"
#include "system/digest.hpp"
#include "system/process.hpp"

namespace warptune {
namespace {

std::string ask_ptxas(const CompileRequest& request, const char* question) {
  const Descriptor answer = Descriptor::in_memory();
  const std::string program = request.cuda + "/bin/ptxas";
  const std::string failure = Process({program, question}, {answer.get(), answer.get(), answer.get()}).wait();
  if (!failure.empty()) throw Error(program + " ended with " + failure + ": " + read_file(answer.path()));
  return read_file(answer.path());
}

/// Quicker than the list, which ptxas writes in 15,000 system calls.
bool ptxas_accepts_arch(const CompileRequest& request) {
  const Descriptor ignored = Descriptor::in_memory();
  return Process({request.cuda + "/bin/ptxas", "-arch=" + request.arch, "--version"},
                 {ignored.get(), ignored.get(), ignored.get()})
      .wait()
      .empty();
}

std::vector<std::string> list_archs(const CompileRequest& request) {
  const std::string help = ask_ptxas(request, "--help");
  std::vector<std::string> archs;
  for (std::size_t at = help.find("'sm_"); at != std::string::npos; at = help.find("'sm_", at + 1)) {
    const std::string arch = help.substr(at + 1, help.find('\'', at + 1) - at - 1);
    if (std::ranges::count(archs, arch) == 0) archs.push_back(arch);
  }
  std::ranges::sort(archs, {},
                    [](const std::string& arch) { return std::pair(std::stoi(arch.substr(3)), arch); });
  return archs;
}

/// The largest number that stands before a mention of `what`, or 0.
int largest_before(std::string_view report, std::string_view what) {
  int largest = 0;
  for (std::size_t at = report.find(what); at != std::string::npos; at = report.find(what, at + 1)) {
    int number = 0;
    std::from_chars(&report[report.find_last_not_of("0123456789", at - 1) + 1], &report[at], number);
    largest = std::max(largest, number);
  }
  return largest;
}

Resources read_report(std::string_view report) {
  // Each function that was not inlined has a line of its own.
  const auto most = [&](std::string_view what) { return largest_before(report, what); };
  return {
      .registers = most(" registers"),
      .shared_bytes = most(" bytes smem"),
      .stack_bytes = std::max(most(" bytes stack frame"), most(" bytes cumulative stack size")),
      .spill_bytes = most(" bytes spill stores"),
      .serialized_wgmma = report.find("wgmma.mma_async instructions are serialized") != std::string::npos};
}

constexpr const char* standard_input = "/proc/self/fd/0";

}  // namespace

class Assembler::Run {
 public:
  Run(const CompileRequest& request, const std::vector<std::string>& arguments, const Descriptor& input)
      : process_(command(request, arguments), {input.get(), report_.get(), report_.get(), cubin_.get()}) {}

  /// Empty after success.
  std::string wait() { return process_.wait(); }

  [[nodiscard]] std::string report() const {
    std::string text = read_file(report_.path());
    const std::string_view name = standard_input;
    for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name))
      text.replace(at, name.size(), "PTX");
    return text;
  }
  /// The report, a null character, and the cubin.
  [[nodiscard]] std::string entry() const { return report() + '\0' + read_file(cubin_.path()); }

 private:
  static std::vector<std::string> command(const CompileRequest& request, std::vector<std::string> words) {
    words.insert(words.begin(), request.cuda + "/bin/ptxas");
    words.insert(words.end(), {standard_input, "-o", "/proc/self/fd/3"});
    return words;
  }

  Descriptor report_ = Descriptor::in_memory();
  Descriptor cubin_ = Descriptor::in_memory();
  Process process_;
};

void check_toolkit(const CompileRequest& request) {
  if (const std::string problem = why_too_old(toolkit_version(request), request.cuda); !problem.empty())
    throw Error(problem);
  if (request.target().is_host() || ptxas_accepts_arch(request)) return;
  static const std::vector<std::string> archs = list_archs(request);
  if (std::ranges::count(archs, request.arch) != 0) return;
  std::string message = "unknown architecture '" + request.arch + "' for CUDA " +
                        cuda_version_text(toolkit_version(request)) + " in " + request.cuda + ", which has";
  for (const std::string& arch : archs) message += " " + arch + ",";
  throw CompileError(message + " and cpu; for another GPU, set CUDA_HOME to a toolkit that has it");
}

int toolkit_version(const CompileRequest& request) {
  static const int version = cuda_version(request.cuda);
  return version;
}

int cuda_build(const CompileRequest& request) {
  const std::string text = ask_ptxas(request, "--version");
  const std::size_t dot = text.rfind('.', text.find('\n', text.find("release")));
  int build = 0;
  std::from_chars(text.data() + dot + 1, text.data() + text.size(), build);
  return build;
}

Assembler::Assembler(const CompileRequest& request) : request_(&request) {
  const Flags flags(request.flags);
  arguments_ = flags.ptxas;
  arguments_.insert(arguments_.end(), {"-v", "-arch=" + request.arch});
  if (request.line_info) arguments_.emplace_back("-lineinfo");
  if (!flags.fuse) arguments_.emplace_back("--fmad=false");
  // For line information, and maybe for a user's flags, ptxas reads its input twice. The others' PTX needs an
  // argument that is not known yet.
  if (request.target().is_host() || request.signature_only || request.line_info || !flags.ptxas.empty() ||
      request.compiler != "llvm")
    return;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  pipe_ = Descriptor(ends[1]);
  waiting_ = std::make_unique<Run>(request, arguments_, Descriptor(ends[0]));
}

Assembler::~Assembler() = default;

std::string Assembler::run_ptxas(const std::string& ptx) {
  if (waiting_ && pipe_.write_all(ptx) && pipe_.close() && waiting_->wait().empty()) return waiting_->entry();
  Run run(*request_, arguments_, Descriptor::in_memory(ptx));
  const std::string failure = run.wait();
  if (failure.starts_with("signal")) throw Error("ptxas ended with " + failure);
  if (!failure.empty()) throw CompileError(request_->path + ": the PTX does not assemble:\n" + run.report());
  return run.entry();
}

void Assembler::assemble(Binary& binary) {
  const CompileRequest& request = *request_;
  // The others' PTX has every kernel of the source.
  if (request.compiler != "llvm") arguments_.push_back("--entry=" + llvm::join(kernels_of(binary), ","));
  Digester key;
  key.add(request.toolchain).add(binary.ptx);
  for (const std::string& argument : arguments_) key.add(argument);
  const std::string name = "cubins/" + key.finish();
  const Cache cache(request.cache);
  std::optional<std::string> entry = cache.load(name);
  if (!entry) {
    entry = run_ptxas(binary.ptx);
    cache.store(name, *entry);
  }
  const std::string_view report = std::string_view(*entry).substr(0, entry->find('\0'));
  binary.log += report;
  binary.resources = read_report(report);
  binary.image = entry->substr(report.size() + 1);
  binary.cuda_version = toolkit_version(request);
  binary.compiler += ", CUDA " + cuda_version_text(binary.cuda_version);
}

}  // namespace warptune
