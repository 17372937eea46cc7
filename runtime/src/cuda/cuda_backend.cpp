#include "cuda/cuda_backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <unordered_map>
#include <vector>
#include <warptune/error.hpp>

#include "compile/cuda_version.hpp"
#include "cuda/cuda_module.hpp"
#include "system/digest.hpp"
#include "system/environment.hpp"

namespace warptune::cuda {
namespace {

CUdeviceptr address_of(const void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

int attribute(const Context& context, CUdevice_attribute which) {
  const CurrentContext current(context);
  CUdevice device = 0;
  int value = 0;
  check(context.api->context_get_device(&device), "finding a context's GPU");
  check(context.api->device_get_attribute(&value, which, device), "reading the GPU's properties");
  return value;
}

Target own_target(const Context& context) {
  return Target::of_gpu((10 * attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                        attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

Target posed_target(const Target& own) {
  const std::string& name = environment().pose_as;
  if (name.empty()) return own;
  const std::optional<Target> posed = Target::parse(name);
  if (posed && !posed->is_host() && posed->instructions == Target::Instructions::common &&
      posed->capability <= own.capability)
    return *posed;
  throw DeviceError(fmt::format(
      "WARPTUNE_POSE_AS is '{}', but this GPU runs only the PTX of sm_{} and before, with no suffix", name,
      own.capability));
}

/// A green context has only some of its GPU's.
int count_multiprocessors(const Context& context) {
  CUdevResource resource{};
  const auto ask = context.api->context_get_resource;
  if (ask != nullptr && ask(context.handle, &resource, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS)
    return static_cast<int>(resource.sm.smCount);
  return attribute(context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

DeviceInfo describe(const Context& context) {
  const CurrentContext current(context);
  const auto get = [&](CUdevice_attribute which) { return attribute(context, which); };
  DeviceInfo info;
  info.kind = DeviceKind::cuda;
  check(context.api->context_get_device(&info.ordinal), "finding a context's GPU");
  std::array<char, 256> name{};
  check(context.api->device_get_name(name.data(), name.size(), info.ordinal), "reading the GPU's name");
  info.name = name.data();
  CUuuid uuid{};
  check(context.api->device_get_uuid(&uuid, info.ordinal), "reading the GPU's UUID");
  for (const char byte : uuid.bytes) info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  info.driver = cuda_version_text(context.api->version);
  const Target own = own_target(context);
  const Target target = posed_target(own);
  if (target != own) info.name += " as " + target.name();
  info.compute_capability = target.capability;
  info.arch = target.name();
  info.sm_count = count_multiprocessors(context);
  info.l2_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.max_shared_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  if (target != own) info.max_shared_bytes = std::min(info.max_shared_bytes, target.max_shared_bytes());
  info.max_threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info.threads_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  info.max_block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  info.max_grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                   get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  info.supports_clusters = target.has_clusters() && get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0;
  info.supports_cooperative = get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0;
  info.supports_pdl = target.has_dependent_launch();
  info.supports_tensor_maps = target.has_tensor_maps();
  return info;
}

/// By NVIDIA's notes on its drivers, a map of under 128 KiB may read out of bounds unless this bit is clear.
void mend_for_blackwell(const TensorMapShape& map, EncodedTensorMap& encoded) {
  constexpr int bit = 85;
  double elements = 1;
  for (std::size_t axis = 0; axis < map.rank; ++axis)
    elements += static_cast<double>(map.shape[axis] - 1) * static_cast<double>(map.strides[axis]);
  if (elements * static_cast<double>(size_of(map.type)) < 128 * 1024)
    reinterpret_cast<CUtensorMap&>(encoded).opaque[bit / 64] &= ~(std::uint64_t{1} << (bit % 64));
}

class EventStopwatch final : public Stopwatch {
 public:
  explicit EventStopwatch(const Context& context) : context_(context) {}
  EventStopwatch(const EventStopwatch&) = delete;
  EventStopwatch& operator=(const EventStopwatch&) = delete;
  ~EventStopwatch() override {
    const SetupScope scope(context_);
    for (CUevent event : events_) context_.api->event_destroy(event);
  }

  void mark(NativeStream stream, std::size_t index) override {
    const SetupScope scope(context_);
    while (events_.size() <= index) {
      CUevent event = nullptr;
      check(context_.api->event_create(&event, CU_EVENT_DEFAULT), "creating an event");
      events_.push_back(event);
    }
    check(context_.api->event_record(events_[index], stream), "recording an event");
  }

  [[nodiscard]] double microseconds(std::size_t from, std::size_t to) const override {
    const SetupScope scope(context_);
    float milliseconds = 0;
    check(context_.api->event_elapsed_time(&milliseconds, events_[from], events_[to]), "reading events");
    return 1000.0 * milliseconds;
  }

 private:
  Context context_;
  std::vector<CUevent> events_;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const Context& context)
      : Backend(describe(context)),
        context_(context),
        api_(context.api),
        has_memory_pools_(attribute(context, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0),
        reaches_host_memory_(attribute(context, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0),
        is_exclusive_(attribute(context, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) ==
                      CU_COMPUTEMODE_EXCLUSIVE_PROCESS) {}

  [[nodiscard]] bool admits_others() const override { return !is_exclusive_; }

  void* allocate(std::size_t bytes) override {
    const SetupScope scope(context_);
    CUdeviceptr address = 0;
    check(api_->memory_allocate(&address, bytes), fmt::format("allocating {} bytes on the GPU", bytes));
    return reinterpret_cast<void*>(address);
  }
  void release(void* memory) noexcept override {
    const SetupScope scope(context_);
    api_->memory_free(address_of(memory));
  }
  void* allocate_on(NativeStream stream, std::size_t bytes) override {
    if (!has_memory_pools_) return allocate(bytes);
    const SetupScope scope(context_);
    CUdeviceptr address = 0;
    check(api_->memory_allocate_async(&address, bytes, stream),
          fmt::format("allocating {} bytes on the GPU", bytes));
    return reinterpret_cast<void*>(address);
  }
  void release_on(NativeStream stream, void* memory) noexcept override {
    const SetupScope scope(context_);
    if (has_memory_pools_) {
      api_->memory_free_async(address_of(memory), stream);
    } else {
      api_->memory_free(address_of(memory));
    }
  }
  void* allocate_mapped(std::size_t bytes) override {
    const SetupScope scope(context_);
    void* memory = nullptr;
    check(api_->memory_host_allocate(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "allocating pinned memory");
    return memory;
  }
  bool can_reach(const void* memory) override {
    const SetupScope scope(context_);
    unsigned type = 0;
    return reaches_host_memory_ || api_->pointer_get_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                               address_of(memory)) == CUDA_SUCCESS;
  }

  void copy(NativeStream stream, void* to, const void* from, std::size_t bytes) override {
    const SetupScope scope(context_);
    check(api_->memory_copy_async(address_of(to), address_of(from), bytes, stream), "copying memory");
  }
  void fill(NativeStream stream, void* to, std::uint8_t value, std::size_t bytes) override {
    const CurrentContext current(context_);
    check(api_->memory_set_async(address_of(to), value, bytes, stream), "filling memory");
  }

  NativeStream create_stream() override {
    const SetupScope scope(context_);
    CUstream stream = nullptr;
    check(api_->stream_create(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
    return stream;
  }
  void destroy_stream(NativeStream stream) noexcept override {
    const SetupScope scope(context_);
    api_->stream_destroy(stream);
  }
  bool is_capturing(NativeStream stream) override {
    const CurrentContext current(context_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    check(api_->stream_is_capturing(stream, &status), "querying a stream");
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }
  void order(NativeStream later, NativeStream earlier) override {
    const SetupScope scope(context_);
    CUevent event = nullptr;
    check(api_->event_create(&event, CU_EVENT_DISABLE_TIMING), "creating an event");
    CUresult result = api_->event_record(event, earlier);
    if (result == CUDA_SUCCESS) result = api_->stream_wait_event(later, event, 0);
    api_->event_destroy(event);
    check(result, "ordering two streams");
  }
  void synchronize(NativeStream stream) override {
    const SetupScope scope(context_);
    check(api_->stream_synchronize(stream), "waiting for a stream");
  }
  void synchronize_all() override {
    const SetupScope scope(context_);
    check(api_->context_synchronize(), "waiting for the GPU");
  }

  std::shared_ptr<Module> load(const Binary& binary, ModuleUse use) override {
    if (use == ModuleUse::trial) return load_kernel(context_, info(), binary, false);
    // Each Kernel has variables of its own.
    if (has_variables(binary)) return load_kernel(context_, info(), binary, true);
    // Kernels with the same code share it for good, so that their launches need not watch for graphs.
    // A launcher's own code counts too, since it may set its kernels' attributes.
    const std::string identity =
        Digester().add(binary.symbol).add(binary.image).add(binary.host_image).finish();
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Module>& shared = kept_[identity];
    if (!shared) shared = load_kernel(context_, info(), binary, false);
    return shared;
  }

  void enter(FunctionRef<void()> work) override {
    const CurrentContext current(context_);
    work();
  }

  std::unique_ptr<Stopwatch> make_stopwatch() override { return std::make_unique<EventStopwatch>(context_); }

  std::string encode(const TensorMapShape& map, EncodedTensorMap& encoded) override {
    const CurrentContext current(context_);
    std::string problem = cuda::encode(map, encoded);
    if (target().capability >= 100) mend_for_blackwell(map, encoded);
    return problem;
  }
  void replace_address(EncodedTensorMap& map, void* data) override {
    auto* const native = reinterpret_cast<CUtensorMap*>(&map);
    if (api_->tensor_map_replace_address(native, data) == CUDA_SUCCESS) return;
    const CurrentContext current(context_);
    check(api_->tensor_map_replace_address(native, data), "giving a tensor map its address");
  }

 private:
  Context context_;
  const Driver* api_;
  bool has_memory_pools_;
  bool reaches_host_memory_;
  bool is_exclusive_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Module>> kept_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Context& context) {
  return std::make_unique<CudaBackend>(context);
}

}  // namespace warptune::cuda
