#include "cuda/cuda_module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <warptune/error.hpp>

#include "compile/cuda_version.hpp"
#include "system/environment.hpp"

namespace warptune::cuda {
namespace {

/// Such as "for sm_90a by CUDA 13.0" or "for sm_90a as PTX 8.8".
std::string provenance(const Binary& binary) {
  if (binary.cuda_version != 0)
    return fmt::format("for {} by CUDA {}", binary.arch, cuda_version_text(binary.cuda_version));
  const std::size_t directive = binary.ptx.find(".version");
  const std::size_t number = binary.ptx.find_first_of("0123456789", directive);
  if (number == std::string::npos) return "for " + binary.arch;
  return fmt::format("for {} as PTX {}", binary.arch,
                     binary.ptx.substr(number, binary.ptx.find_first_not_of("0123456789.", number) - number));
}

/// A loaded cubin, which its kernels share.
struct Image {
  explicit Image(const Context& owner) : context(owner) {}
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image() {
    const SetupScope scope(context);
    if (module != nullptr && !is_in_graph) context.api->module_unload(module);
  }

  Context context;
  CUmodule module = nullptr;
  std::atomic<bool> is_in_graph = false;
};

class CudaModule final : public Module {
 public:
  /// Loads the binary's image, unless `image` holds it.
  CudaModule(std::shared_ptr<Image> image, const DeviceInfo& info, const Binary& binary, bool outlives_graphs)
      : Module(info, binary),
        context_(image->context),
        image_(std::move(image)),
        outlives_graphs_(outlives_graphs) {
    const SetupScope scope(context_);
    if (image_->module == nullptr) load(binary);
    cuda::check(context_.api->module_get_function(&function_, image_->module, binary.symbol.c_str()),
                "loading " + name());
    const auto cluster_axis = [this](CUfunction_attribute which) {
      return device().supports_clusters ? std::max(attribute(which), 1) : 1;
    };
    const int static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    set_demands({.static_shared_bytes = static_shared_bytes,
                 .max_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                 .cluster = {cluster_axis(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                             cluster_axis(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                             cluster_axis(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)}});
    // Raised to the limit once: setting it for each launch would race between threads.
    allow(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          static_cast<int>(info.max_shared_bytes) - static_shared_bytes);
    if (info.supports_clusters) allow(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }

  [[nodiscard]] std::shared_ptr<Module> sibling(const Binary& kernel) const override {
    return std::make_shared<CudaModule>(image_, device(), kernel, outlives_graphs_);
  }
  [[nodiscard]] CUfunction function() const override { return function_; }

  // The driver's parameter layout differs by architecture, so it gets pointers into the buffer, not the
  // buffer.
  void launch(CUstream stream, const Launch& launch, const Grid& block, void** parameters) const override {
    const CurrentContext current(context_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (outlives_graphs_) context_.api->stream_is_capturing(stream, &status);
    if (status != CU_STREAM_CAPTURE_STATUS_NONE) image_->is_in_graph = true;
    note_launch();
    DriverLaunch ready;
    describe(launch, block, ready);
    if (const CUresult result = ready(stream, parameters); result != CUDA_SUCCESS) report(result);
  }

  void prepare(const Launch& launch, const Grid& block, DriverLaunch& ready) const override {
    if (!outlives_graphs_) describe(launch, block, ready);
  }

  [[nodiscard]] void* variable(const std::string& symbol) const override {
    const SetupScope scope(context_);
    CUdeviceptr address = 0;
    const CUresult result =
        context_.api->module_get_global(&address, nullptr, image_->module, symbol.c_str());
    if (result != CUDA_ERROR_NOT_FOUND) cuda::check(result, "finding the variable " + symbol);
    return reinterpret_cast<void*>(address);
  }

 private:
  void load(const Binary& binary) {
    std::array<char, 4096> log{};
    std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    // Within a major version, the driver runs cubins from later toolkits too.
    const bool too_new = binary.cuda_version / 1000 > context_.api->version / 1000;
    // A GPU that poses as another runs that one's PTX, which the driver compiles.
    const std::string& code = environment().pose_as.empty() || binary.ptx.empty() ? binary.image : binary.ptx;
    CUmodule module = nullptr;
    const CUresult result = too_new ? CUDA_ERROR_INVALID_IMAGE
                                    : context_.api->module_load(&module, code.c_str(), options.size(),
                                                                options.data(), values.data());
    image_->module = module;
    if (result == CUDA_SUCCESS) return;
    if (result == CUDA_ERROR_OUT_OF_MEMORY) fail(result, "loading " + name());
    throw DeviceError(
        fmt::format("{}, built {}, does not load on {} ({}), whose driver supports CUDA {}: {}{}{}", name(),
                    provenance(binary), device().name, device().arch, device().driver,
                    too_new ? "update the driver, or use an older toolkit" : error_text(result),
                    log[0] != '\0' ? "\n" : "", log.data()));
  }

  [[nodiscard]] int attribute(CUfunction_attribute which) const {
    int value = 0;
    cuda::check(context_.api->function_get_attribute(&value, which, function_), "loading " + name());
    return value;
  }
  void allow(CUfunction_attribute which, int value) {
    cuda::check(context_.api->function_set_attribute(function_, which, value), "loading " + name());
  }

  void describe(const Launch& launch, const Grid& block, DriverLaunch& ready) const {
    const auto narrow = [](std::int64_t checked) { return static_cast<unsigned>(checked); };
    auto& attributes = ready.attributes;
    unsigned count = 0;
    const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
      attributes[count].id = id;
      return attributes[count++].value;
    };
    if (launch.cluster != Grid{}) {
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {
          .x = narrow(launch.cluster.x), .y = narrow(launch.cluster.y), .z = narrow(launch.cluster.z)};
    }
    if (launch.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (launch.pdl && device().supports_pdl) {
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
    }
    ready.config = {.gridDimX = narrow(launch.grid.x),
                    .gridDimY = narrow(launch.grid.y),
                    .gridDimZ = narrow(launch.grid.z),
                    .blockDimX = narrow(block.x),
                    .blockDimY = narrow(block.y),
                    .blockDimZ = narrow(block.z),
                    .sharedMemBytes = narrow(launch.shared_bytes),
                    .hStream = nullptr,
                    .attrs = attributes.data(),
                    .numAttrs = count};
    ready.function = function_;
    ready.plain = context_.api->launch_kernel;
    ready.with_attributes = context_.api->launch_kernel_ex;
  }

  [[noreturn]] void report(CUresult result) const {
    const bool refused = result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
                         result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE ||
                         result == CUDA_ERROR_INVALID_CLUSTER_SIZE;
    if (refused)
      throw LaunchError(fmt::format("{}: the driver refused the launch: {}", name(), error_text(result)));
    fail(result, "launching " + name());
  }

  Context context_;
  std::shared_ptr<Image> image_;
  CUfunction function_ = nullptr;
  bool outlives_graphs_;
};

}  // namespace

std::shared_ptr<Module> load_kernel(const Context& context, const DeviceInfo& device, const Binary& binary,
                                    bool outlives_graphs) {
  return std::make_shared<CudaModule>(std::make_shared<Image>(context), device, binary, outlives_graphs);
}

}  // namespace warptune::cuda
