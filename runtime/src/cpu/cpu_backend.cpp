#include "cpu/cpu_backend.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <vector>
#include <warptune/error.hpp>

#include "cpu/block_runner.hpp"
#include "cpu/cpu_module.hpp"
#include "system/host_cpu.hpp"
#include "system/limits.hpp"

namespace warptune::cpu {
namespace {

constexpr std::size_t allocation_alignment = 256;

/// With the limits of a Hopper GPU, so that a launch that works on one works on the other.
DeviceInfo describe() {
  return {.kind = DeviceKind::cpu,
          .name = cpu_name(),
          .arch = Target().name(),
          .sm_count = usable_cores(),
          .max_shared_bytes = max_shared_bytes,
          .max_threads = 1024,
          .max_block = {1024, 1024, 64},
          .max_grid = {INT32_MAX, 65535, 65535}};
}

class ClockStopwatch final : public Stopwatch {
 public:
  void mark(NativeStream /*stream*/, std::size_t index) override {
    if (marks_.size() <= index) marks_.resize(index + 1);
    marks_[index] = std::chrono::steady_clock::now();
  }
  [[nodiscard]] double microseconds(std::size_t from, std::size_t to) const override {
    return std::chrono::duration<double, std::micro>(marks_[to] - marks_[from]).count();
  }

 private:
  std::vector<std::chrono::steady_clock::time_point> marks_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend() : Backend(describe()) {}

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    if (posix_memalign(&memory, allocation_alignment, bytes) == 0) return memory;
    throw OutOfMemoryError(fmt::format("allocating {} bytes on the CPU failed: out of memory", bytes));
  }
  void release(void* memory) noexcept override { std::free(memory); }
  void* allocate_on(NativeStream /*stream*/, std::size_t bytes) override { return allocate(bytes); }
  void release_on(NativeStream /*stream*/, void* memory) noexcept override { release(memory); }
  void* allocate_mapped(std::size_t bytes) override { return allocate(bytes); }
  bool can_reach(const void* /*memory*/) override { return true; }

  void copy(NativeStream /*stream*/, void* to, const void* from, std::size_t bytes) override {
    std::memmove(to, from, bytes);
  }
  void fill(NativeStream /*stream*/, void* to, std::uint8_t value, std::size_t bytes) override {
    std::memset(to, value, bytes);
  }

  // A stream is only an identity here, by which workspaces are told apart.
  NativeStream create_stream() override { return static_cast<NativeStream>(allocate(1)); }
  void destroy_stream(NativeStream stream) noexcept override { release(stream); }
  bool is_capturing(NativeStream /*stream*/) override { return false; }
  void order(NativeStream /*later*/, NativeStream /*earlier*/) override {}
  void synchronize(NativeStream /*stream*/) override {}
  void synchronize_all() override {}

  std::shared_ptr<Module> load(const Binary& binary, ModuleUse /*use*/) override {
    return load_kernel(info(), binary);
  }
  std::unique_ptr<Stopwatch> make_stopwatch() override { return std::make_unique<ClockStopwatch>(); }
};

}  // namespace

Backend& backend() {
  static auto* const instance = new CpuBackend;
  return *instance;
}

}  // namespace warptune::cpu
