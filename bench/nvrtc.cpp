#include "nvrtc.hpp"

#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <stdexcept>
#include <warptune/installation.hpp>

namespace bench {
namespace {

const std::filesystem::path& library_path() {
  static const std::filesystem::path path = [] {
    for (const warptune::Diagnosis& each : warptune::examine_installation()) {
      if (each.topic == "nvrtc" && each.state == warptune::Diagnosis::State::good) return each.detail;
    }
    throw std::runtime_error("the toolkit has no NVRTC");
  }();
  return path;
}

template <class... Args>
bool call(const char* name, Args... args) {
  static void* const library = dlopen(library_path().c_str(), RTLD_NOW);
  const auto function =
      library != nullptr ? reinterpret_cast<int (*)(Args...)>(dlsym(library, name)) : nullptr;
  if (function == nullptr) throw std::runtime_error(library_path().string() + " has no " + name);
  return function(args...) == 0;
}

std::string fetch(void* program, const std::string& what) {
  std::size_t size = 0;
  call(("nvrtcGet" + what + "Size").c_str(), program, &size);
  std::string bytes(size, '\0');
  call(("nvrtcGet" + what).c_str(), program, bytes.data());
  return bytes;
}

}  // namespace

std::string nvrtc_cubin(const std::string& source, const std::string& path,
                        std::vector<std::string> options) {
  const std::string include = library_path().parent_path().parent_path() / "include";
  options.insert(options.end(), {"-arch=sm_90a", "-std=c++20", "-default-device", "-no-cache", "-I" + include,
                                 "-I" + include + "/cccl"});
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  const std::array names{"stdint.h", "stdlib.h"};
  const std::array texts{
      "using uint32_t = unsigned; using uint64_t = unsigned long long; using uint16_t = unsigned short;", ""};

  void* program = nullptr;
  call("nvrtcCreateProgram", &program, source.c_str(), path.c_str(), static_cast<int>(names.size()),
       texts.data(), names.data());
  const bool compiled = call("nvrtcCompileProgram", program, static_cast<int>(words.size()), words.data());
  std::string result = fetch(program, compiled ? "CUBIN" : "ProgramLog");
  call("nvrtcDestroyProgram", &program);
  if (!compiled) throw std::runtime_error("NVRTC: " + result);
  return result;
}

}  // namespace bench
