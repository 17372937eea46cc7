#include "nvrtc.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <warptune/error.hpp>

#include "assembler.hpp"
#include "kernel_name.hpp"
#include "nvidia_compilers.hpp"
#include "nvrtc_headers.hpp"
#include "system/digest.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

/// While NVRTC runs, the files that it opens. It has no way to list them, and it may read other headers than
/// Clang does.
std::vector<Dependency>* files_opened = nullptr;

void note_opened(const char* path, const char* mode) {
  if (files_opened == nullptr || mode[0] != 'r') return;
  const std::string_view name = path;
  if (!name.starts_with('/') || name.starts_with("/proc/") || name.starts_with("/sys/") ||
      name.starts_with("/dev/"))
    return;
  if (std::ranges::count(*files_opened, name, &Dependency::path) != 0) return;
  const int earlier_failure = errno;
  const std::optional<std::string> bytes = try_read_file(path);
  if (bytes) files_opened->push_back({.path = path, .digest = digest(*bytes)});
  errno = earlier_failure;
}

/// The toolkit's own, which is known only at run time.
class Library {
  void* handle_;

  template <class Function>
  Function* find(const char* name) const {
    if (void* function = dlsym(handle_, name)) return reinterpret_cast<Function*>(function);
    throw Error(std::string("NVRTC has no ") + name);
  }

  static void* open(const std::string& path) {
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    throw Error(std::string("NVRTC does not load: ") +
                dlerror());  // NOLINT(concurrency-mt-unsafe): one thread compiles
  }

 public:
  explicit Library(const std::string& path) : handle_(open(path)) {
    int major = 0;
    int minor = 0;
    check(get_version(&major, &minor));
    version = std::to_string(major) + "." + std::to_string(minor);
    // NVRTC asks for this by its bare name, which finds it only on the library path.
    dlopen((std::filesystem::path(path).parent_path() / ("libnvrtc-builtins.so." + version)).c_str(),
           RTLD_NOW);
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw Error(std::string("NVRTC failed with ") + error_string(result));
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a declarator
#define WARPTUNE_FIND(member, function) decltype(&function) member = find<decltype(function)>(#function)
  WARPTUNE_FIND(add_name, nvrtcAddNameExpression);
  WARPTUNE_FIND(compile, nvrtcCompileProgram);
  WARPTUNE_FIND(create, nvrtcCreateProgram);
  WARPTUNE_FIND(destroy, nvrtcDestroyProgram);
  WARPTUNE_FIND(error_string, nvrtcGetErrorString);
  WARPTUNE_FIND(get_version, nvrtcVersion);
  WARPTUNE_FIND(log, nvrtcGetProgramLog);
  WARPTUNE_FIND(log_size, nvrtcGetProgramLogSize);
  WARPTUNE_FIND(lowered_name, nvrtcGetLoweredName);
  WARPTUNE_FIND(ptx, nvrtcGetPTX);
  WARPTUNE_FIND(ptx_size, nvrtcGetPTXSize);
#undef WARPTUNE_FIND

  std::string version;
};

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

class Program {
 public:
  Program(const Library& library, const std::string& source, const std::string& path) : library_(&library) {
    std::vector<std::string> names;
    std::vector<std::string> texts;
    for (auto& [name, text] : nvrtc_headers()) {
      names.push_back(std::move(name));
      texts.push_back(std::move(text));
    }
    library.check(library.create(&handle_, source.c_str(), path.c_str(), static_cast<int>(names.size()),
                                 pointers_to(texts).data(), pointers_to(names).data()));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { library_->destroy(&handle_); }

  void ask_for(const std::string& name) const {
    library_->check(library_->add_name(handle_, address_of(name).c_str()));
  }
  [[nodiscard]] bool compile(const std::vector<std::string>& options) const {
    return library_->compile(handle_, static_cast<int>(options.size()), pointers_to(options).data()) ==
           NVRTC_SUCCESS;
  }
  [[nodiscard]] std::string symbol_of(const std::string& name) const {
    const char* symbol = nullptr;
    library_->check(library_->lowered_name(handle_, address_of(name).c_str(), &symbol));
    return symbol;
  }
  [[nodiscard]] std::string log() const { return text(library_->log_size, library_->log); }
  [[nodiscard]] std::string ptx() const { return text(library_->ptx_size, library_->ptx); }

 private:
  std::string text(decltype(&nvrtcGetPTXSize) get_size, decltype(&nvrtcGetPTX) get) const {
    std::size_t size = 0;
    library_->check(get_size(handle_, &size));
    std::string bytes(size, '\0');
    library_->check(get(handle_, bytes.data()));
    return bytes.substr(0, bytes.find('\0'));
  }

  const Library* library_;
  nvrtcProgram handle_ = nullptr;
};

std::vector<std::string> options_for(const CompileRequest& request) {
  std::vector<std::string> options = common_options(request);
  options.insert(options.end(), {"--device-as-default-execution-space", "--device-int128"});
  // Its own cache would initialise CUDA.
  if (toolkit_version(request) >= 12090) options.emplace_back("--no-cache");
  return options;
}

}  // namespace

void compile_with_nvrtc(const CompileRequest& request, std::size_t covered, Binary& binary,
                        std::vector<Dependency>& dependencies) {
  static const Library library(request.tool);
  const Program program(library, source_for(request, covered, "nvrtc.cuh"), request.path);
  // The defines are in force, so only the name as it was given is sure to be read rightly.
  const std::string& name = needs_resolving(request.name) ? request.name : binary.signature.name;
  program.ask_for(name);
  for (const Variable& variable : binary.variables) program.ask_for(variable.declaration.name);

  const std::vector<std::string> options = options_for(request);
  files_opened = &dependencies;
  const bool compiled = program.compile(options);
  files_opened = nullptr;
  binary.log = program.log();
  // Creating a file can mend this one, so it must not be cached.
  if (!compiled && binary.log.find("cannot open source file") != std::string::npos) throw Error(binary.log);
  if (!compiled) throw CompileError(binary.log);

  binary.compiler = "NVRTC " + library.version;
  binary.symbol = program.symbol_of(name);
  binary.ptx = program.ptx();
  limit_registers(request, binary.symbol, binary.ptx);
  for (Variable& variable : binary.variables) variable.symbol = program.symbol_of(variable.declaration.name);
}

}  // namespace warptune

// The program exports these, so NVRTC calls them in place of the C library's.
[[gnu::visibility("default")]] FILE* open_and_note(const char* path, const char* mode) asm("fopen");
[[gnu::visibility("default"), gnu::alias("fopen")]] FILE* open_and_note_64(const char* path,
                                                                           const char* mode) asm("fopen64");

FILE* open_and_note(const char* path, const char* mode) {
  static const auto real = reinterpret_cast<decltype(&open_and_note)>(dlsym(RTLD_NEXT, "fopen"));
  warptune::note_opened(path, mode);
  return real(path, mode);
}
