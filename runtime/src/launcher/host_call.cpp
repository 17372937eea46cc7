#include "launcher/host_call.hpp"

#include <fmt/format.h>

#include <warptune/error.hpp>

#include "cuda/driver.hpp"
#include "launcher/queries.hpp"

namespace warptune::launcher {
namespace {

// The CUDA runtime's statuses that the driver lacks.
constexpr int invalid_configuration = 9;
constexpr int invalid_symbol = 13;

[[gnu::tls_model("initial-exec")]] thread_local void* slot_for_launchers = nullptr;

HostCall& own(Call* call) { return *static_cast<HostCall*>(call); }

void fail(Call* call, const char* message) {
  if (!own(call).failure)
    own(call).failure = std::make_exception_ptr(LaunchError(own(call).loaded->name + ": " + message));
}

/// Work that was not enqueued fails the call, whether or not the launcher looks at the status.
template <class Work>
int enqueue(Call* call, Work work) {
  int status = CUDA_ERROR_LAUNCH_FAILED;
  try {
    try {
      work(own(call), *own(call).loaded->backend);
      return CUDA_SUCCESS;
    } catch (const OutOfMemoryError& error) {
      // It is the configuration's own demand, and not one of tuning's.
      status = CUDA_ERROR_OUT_OF_MEMORY;
      throw LaunchError(own(call).loaded->name + ": " + error.what());
    } catch (const LaunchError&) {
      status = invalid_configuration;
      throw;
    }
  } catch (...) {
    if (!own(call).failure) own(call).failure = std::current_exception();
  }
  return status;
}

[[gnu::flatten]] int launch(Call* call, unsigned kernel, const KernelLaunch* given, void** arguments) {
  return enqueue(call, [&](const HostCall& host, Backend&) {
    if (kernel >= host.loaded->kernels.size())
      throw LaunchError(host.loaded->name + ": it launches what is not a kernel of its source");
    const auto axes = [](const unsigned* each) { return Grid(each[0], each[1], each[2]); };
    const Launch whole{.grid = axes(given->grid),
                       .shared_bytes = static_cast<std::int64_t>(given->shared_bytes),
                       .cluster = axes(given->cluster),
                       .cooperative = given->cooperative,
                       .pdl = given->pdl};
    const Module& module = *host.loaded->kernels[kernel];
    const Grid block = axes(given->block);
    if (!module.check(whole, block)) return;
    DriverLaunch ready;
    module.prepare(whole, block, ready);
    if (ready.function == nullptr || ready(host.native_stream(), arguments) != CUDA_SUCCESS) [[unlikely]]
      module.launch(host.native_stream(), whole, block, arguments);
  });
}

void* row_at(Rows rows, std::size_t row) {
  return const_cast<char*>(static_cast<const char*>(rows.first)) + (row * rows.pitch);
}

/// The driver takes all rows in one call.
bool is_for_the_driver(const Backend& backend, unsigned long long rows) {
  return rows > 1 && backend.info().kind == DeviceKind::cuda;
}

int copy(Call* call, Rows to, Rows from, unsigned long long row_bytes, unsigned long long rows) {
  return enqueue(call, [&](const HostCall& host, Backend& backend) {
    if (row_bytes == 0) return;
    if (!is_for_the_driver(backend, rows)) {
      for (std::size_t row = 0; row < rows; ++row)
        backend.copy(host.native_stream(), row_at(to, row), row_at(from, row), row_bytes);
      return;
    }
    const CUDA_MEMCPY2D whole{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .srcDevice = reinterpret_cast<CUdeviceptr>(from.first),
                              .srcPitch = from.pitch,
                              .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                              .dstDevice = reinterpret_cast<CUdeviceptr>(to.first),
                              .dstPitch = to.pitch,
                              .WidthInBytes = row_bytes,
                              .Height = rows};
    backend.enter([&] {
      cuda::check(cuda::driver().memory_copy_rows_async(&whole, host.native_stream()), "copying rows");
    });
  });
}

int fill(Call* call, Rows to, int value, unsigned long long row_bytes, unsigned long long rows) {
  return enqueue(call, [&, byte = static_cast<std::uint8_t>(value)](const HostCall& host, Backend& backend) {
    if (row_bytes == 0) return;
    if (!is_for_the_driver(backend, rows)) {
      for (std::size_t row = 0; row < rows; ++row)
        backend.fill(host.native_stream(), row_at(to, row), byte, row_bytes);
      return;
    }
    backend.enter([&] {
      cuda::check(cuda::driver().memory_set_rows_async(reinterpret_cast<CUdeviceptr>(to.first), to.pitch,
                                                       byte, row_bytes, rows, host.native_stream()),
                  "filling rows");
    });
  });
}

int allocate(Call* call, void** memory, unsigned long long bytes) {
  *memory = nullptr;
  return enqueue(call, [&](const HostCall& host, Backend& backend) {
    if (bytes != 0) *memory = backend.allocate_on(host.native_stream(), bytes);
  });
}

int release(Call* call, void* memory) {
  return enqueue(call, [&](const HostCall& host, Backend& backend) {
    if (memory != nullptr) backend.release_on(host.native_stream(), memory);
  });
}

int variable(Call* call, unsigned index, void** address, unsigned long long* bytes) {
  const Loaded& loaded = *own(call).loaded;
  if (index >= loaded.variables.size() || loaded.variables[index].address == nullptr) {
    fail(call,
         "it names a symbol that is no variable of its own source, or is const, or has no kernel to use it");
    return invalid_symbol;
  }
  *address = loaded.variables[index].address;
  *bytes = loaded.variables[index].bytes;
  return CUDA_SUCCESS;
}

template <class Work>
int in_context(Call* call, Work work) {
  int status = CUDA_SUCCESS;
  own(call).loaded->backend->enter([&] { status = work(); });
  return status;
}

template <auto Query, class... Values>
int ask(Call* call, Values... values) {
  return in_context(call, [&] { return Query(*own(call).loaded, values...); });
}

int with_tensor_map_function(Call* call, const char* name, int (*use)(void*, void*), void* data) {
  const DeviceInfo& device = own(call).loaded->backend->info();
  if (void* function = device.supports_tensor_maps ? tensor_map_function(name) : nullptr)
    return in_context(call, [&] { return use(function, data); });
  fail(call, fmt::format("it calls {}, but {} does not support tensor maps", name, device.name).c_str());
  return CUDA_ERROR_NOT_SUPPORTED;
}

constexpr Services all_services{.fail = fail,
                                .launch = launch,
                                .kernel_attribute = ask<kernel_attribute>,
                                .set_kernel_attribute = ask<set_kernel_attribute>,
                                .device_attribute = ask<device_attribute>,
                                .resident_blocks = ask<resident_blocks>,
                                .resident_clusters = ask<resident_clusters>,
                                .copy = copy,
                                .fill = fill,
                                .allocate = allocate,
                                .release = release,
                                .variable = variable,
                                .with_tensor_map_function = with_tensor_map_function};

}  // namespace

HostCall::HostCall(const Loaded& launcher, NativeStream on)
    : Call{.services = &all_services,
           .stream = on,
           .device_name = launcher.backend->info().name.c_str(),
           .device_ordinal = launcher.backend->info().ordinal,
           .thread_slot =
               reinterpret_cast<char*>(&slot_for_launchers) - static_cast<char*>(__builtin_thread_pointer())},
      loaded(&launcher) {}

void HostCall::run(Entry entry, void** arguments) {
  entry(this, arguments);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warptune::launcher
