#include "nvrtc.hpp"

#include <dlfcn.h>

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

/// Each of NVRTC's functions takes plain values and returns a status, so its header is not needed.
class Library {
 public:
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread compiles
    if (handle_ == nullptr) throw Error(std::string("NVRTC does not load: ") + dlerror());
    destroy = reinterpret_cast<decltype(destroy)>(dlsym(handle_, "nvrtcDestroyProgram"));
    int major = 0;
    int minor = 0;
    require("nvrtcVersion", &major, &minor);
    version = std::to_string(major) + "." + std::to_string(minor);
    // NVRTC asks for this by its bare name, which finds it only on the library path.
    dlopen((std::filesystem::path(path).parent_path() / ("libnvrtc-builtins.so." + version)).c_str(),
           RTLD_NOW);
  }

  template <class... Args>
  int call(const char* name, Args... args) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(handle_, name));
    if (function == nullptr) throw Error(std::string("NVRTC has no ") + name);
    return function(args...);
  }
  template <class... Args>
  void require(const char* name, Args... args) const {
    if (const int status = call(name, args...); status != 0)
      throw Error(std::string(name) + " failed with status " + std::to_string(status));
  }

  std::string version;
  int (*destroy)(void** program) = nullptr;

 private:
  void* handle_;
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
    library.require("nvrtcCreateProgram", &handle_, source.c_str(), path.c_str(),
                    static_cast<int>(names.size()), pointers_to(texts).data(), pointers_to(names).data());
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { library_->destroy(&handle_); }

  void ask_for(const std::string& name) const {
    library_->require("nvrtcAddNameExpression", handle_, address_of(name).c_str());
  }
  [[nodiscard]] bool compile(const std::vector<std::string>& options) const {
    return library_->call("nvrtcCompileProgram", handle_, static_cast<int>(options.size()),
                          pointers_to(options).data()) == 0;
  }
  [[nodiscard]] std::string symbol_of(const std::string& name) const {
    const char* symbol = nullptr;
    library_->require("nvrtcGetLoweredName", handle_, address_of(name).c_str(), &symbol);
    return symbol;
  }
  /// `what` is "PTX" or "ProgramLog".
  [[nodiscard]] std::string text(const std::string& what) const {
    std::size_t size = 0;
    library_->require(("nvrtcGet" + what + "Size").c_str(), handle_, &size);
    std::string bytes(size, '\0');
    library_->require(("nvrtcGet" + what).c_str(), handle_, bytes.data());
    return bytes.substr(0, bytes.find('\0'));
  }

 private:
  const Library* library_;
  void* handle_ = nullptr;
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
  binary.log = program.text("ProgramLog");
  // Creating a file can mend this one, so it must not be cached.
  if (!compiled && binary.log.find("cannot open source file") != std::string::npos) throw Error(binary.log);
  if (!compiled) throw CompileError(binary.log);

  binary.compiler = "NVRTC " + library.version;
  binary.symbol = program.symbol_of(name);
  binary.ptx = program.text("PTX");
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
