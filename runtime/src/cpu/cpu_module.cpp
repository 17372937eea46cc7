#include "cpu/cpu_module.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <warptune/error.hpp>

#include "cpu/block_runner.hpp"
#include "system/per_process.hpp"
#include "system/shared_library.hpp"
#include "system/thread_pool.hpp"

namespace warptune::cpu {
namespace {

Index to_index(const Grid& grid) {
  return {.x = static_cast<unsigned>(grid.x),
          .y = static_cast<unsigned>(grid.y),
          .z = static_cast<unsigned>(grid.z)};
}

class CpuModule final : public Module {
 public:
  CpuModule(SharedLibrary library, const DeviceInfo& info, const Binary& binary)
      : Module(info, binary),
        library_(std::move(library)),
        kernel_(static_cast<const KernelInfo*>(
            library_.find(binary.kernels.empty() ? "warptune_kernel" : "warptune_kernel." + binary.symbol))) {
    if (kernel_ == nullptr)
      throw DeviceError(name() + " does not load on the CPU: its image lacks the kernel");
    const auto bound = static_cast<std::int64_t>(kernel_->max_threads);
    set_demands({.static_shared_bytes = static_cast<std::int64_t>(kernel_->shared_bytes),
                 .max_threads = bound != 0 ? std::min(bound, info.max_threads) : info.max_threads,
                 .cluster = {}});
  }

  void launch(CUstream_st* /*stream*/, const Launch& launch, const Grid& block,
              void** parameters) const override {
    note_launch();
    const BlockJob job{.kernel = kernel_,
                       .parameters = parameters,
                       .grid = to_index(launch.grid),
                       .block = to_index(block),
                       .dynamic_shared_bytes = static_cast<unsigned>(launch.shared_bytes)};
    const std::int64_t blocks = launch.grid.count();
    const int workers = static_cast<int>(std::min<std::int64_t>(blocks, device().sm_count));
    // Small enough to balance the load, and large enough that the counter is not fought over.
    const std::int64_t chunk = std::clamp<std::int64_t>(blocks / (std::int64_t{16} * workers), 1, 64);
    std::atomic<std::int64_t> next = 0;
    std::mutex mutex;
    std::string failure;
    auto& idle = per_process<IdleRunners>();
    per_process<ThreadPool>().run(workers, [&] {
      for (std::int64_t first = 0; (first = next.fetch_add(chunk)) < blocks;) {
        std::string problem = run_blocks(idle, job, first, std::min(first + chunk, blocks));
        if (problem.empty()) continue;
        next = blocks;
        const std::scoped_lock lock(mutex);
        if (failure.empty()) failure = std::move(problem);
      }
    });
    if (!failure.empty()) throw DeviceError(name() + ": " + failure);
  }

  [[nodiscard]] void* variable(const std::string& symbol) const override { return library_.find(symbol); }

  [[nodiscard]] std::shared_ptr<Module> sibling(const Binary& kernel) const override {
    return std::make_shared<CpuModule>(library_, device(), kernel);
  }

 private:
  SharedLibrary library_;
  const KernelInfo* kernel_;
};

}  // namespace

std::shared_ptr<Module> load_kernel(const DeviceInfo& device, const Binary& binary) {
  return std::make_shared<CpuModule>(
      SharedLibrary(binary.image, binary.signature.name + " does not load on the CPU"), device, binary);
}

}  // namespace warptune::cpu
