// The C interface, on the public C++ one.

#include <warptune/warptune.h>

#include <boost/container/small_vector.hpp>
#include <warptune/warptune.hpp>

namespace wt = warptune;

// NOLINTBEGIN(readability-identifier-naming): C's names
struct warptune_bundle : wt::Bundle {};
struct warptune_kernel : wt::Kernel {};
// NOLINTEND(readability-identifier-naming)

namespace {

thread_local std::string last_message;

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

warptune_status status_of(const std::exception& error) {
  if (is<wt::OutOfMemoryError>(error) || is<std::bad_alloc>(error)) return WARPTUNE_OUT_OF_MEMORY;
  if (is<wt::OptionError>(error)) return WARPTUNE_OPTION_ERROR;
  if (is<wt::ExpressionError>(error)) return WARPTUNE_EXPRESSION_ERROR;
  if (is<wt::FileError>(error)) return WARPTUNE_FILE_ERROR;
  if (is<wt::CompileError>(error)) return WARPTUNE_COMPILE_ERROR;
  if (is<wt::ArgumentError>(error)) return WARPTUNE_ARGUMENT_ERROR;
  if (is<wt::LaunchError>(error)) return WARPTUNE_LAUNCH_ERROR;
  if (is<wt::DeviceError>(error)) return WARPTUNE_DEVICE_ERROR;
  return is<wt::TuningError>(error) ? WARPTUNE_TUNING_ERROR : WARPTUNE_ERROR;
}

template <class Work>
warptune_status guarded(Work work) {
  try {
    work();
    return WARPTUNE_OK;
  } catch (const std::exception& error) {
    try {
      last_message = error.what();
    } catch (const std::bad_alloc&) {
      last_message.clear();
    }
    return status_of(error);
  }
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) throw wt::ArgumentError(std::string(name) + " is null");
  return pointer;
}

template <class Handle, class Make>
warptune_status make_handle(Handle** result, Make make) {
  return guarded([&] {
    *given(result, "the place for the result") = nullptr;
    *result = new Handle{make()};
  });
}

wt::Config config_of(const char* const* defines) {
  wt::Config config;
  for (; defines != nullptr && *defines != nullptr; ++defines) {
    const std::string define = *defines;
    const std::size_t sign = define.find('=');
    const std::string value = sign != std::string::npos ? define.substr(sign + 1) : "1";
    const std::optional<wt::dtype> type = wt::parse_dtype(value);
    config.set(define.substr(0, sign), type ? wt::Value(*type) : wt::Value::parse(value));
  }
  return config;
}

/// Asking the driver for a GPU's context takes longer than a launch does.
wt::Device device_of(std::int32_t ordinal) {
  if (ordinal == WARPTUNE_DEVICE_CPU) return wt::Device::cpu();
  thread_local std::array<std::optional<wt::Device>, 64> known;
  if (ordinal < 0 || ordinal >= std::ssize(known)) return wt::Device::cuda(ordinal);
  std::optional<wt::Device>& device = known.at(ordinal);
  return device ? *device : device.emplace(wt::Device::cuda(ordinal));
}

wt::Argument argument_of(const warptune_argument& argument) {
  const auto& value = argument.value;
  const auto bytes = [&] {
    return std::span(static_cast<std::byte*>(const_cast<void*>(value.pointer)), argument.bytes);
  };
  switch (argument.kind) {
    case WARPTUNE_TENSOR:
      return value.tensor != nullptr ? wt::Argument(*value.tensor) : wt::Argument(nullptr);
    case WARPTUNE_INTEGER: return value.integer;
    case WARPTUNE_UNSIGNED: return value.unsigned_integer;
    case WARPTUNE_REAL: return value.real;
    case WARPTUNE_MEMORY: return bytes();
    case WARPTUNE_STRUCT: given(value.pointer, "a struct"); return wt::Argument::object(bytes());
    default: throw wt::ArgumentError("an argument has the unknown kind " + std::to_string(argument.kind));
  }
}

template <class Use>
warptune_status with_call(const warptune_kernel* kernel, std::int32_t device, void* stream,
                          const std::int64_t* axes, std::span<const warptune_argument> all, Use use) {
  return guarded([&] {
    if (!all.empty()) given(all.data(), "the list of arguments");
    boost::container::small_vector<wt::Argument, 24> arguments;
    boost::container::small_vector<wt::Hint, 8> hints;
    for (const warptune_argument& each : all) {
      if (each.name == nullptr) {
        arguments.push_back(argument_of(each));
      } else if (const wt::Argument number = argument_of(each); number.kind == wt::Argument::Kind::scalar) {
        hints.push_back({.name = each.name, .value = number});
      } else {
        throw wt::ArgumentError(std::string(each.name) + " is given by name, which only a number can be");
      }
    }
    const wt::Grid grid = axes != nullptr ? wt::Grid{axes[0], axes[1], axes[2]} : wt::Grid{};
    use(static_cast<const wt::Kernel&>(*given(kernel, "the kernel")),
        wt::Call{.stream = {device_of(device), static_cast<CUstream_st*>(stream)},
                 .grid = axes != nullptr ? wt::GridRef(grid) : wt::GridRef(),
                 .arguments = {arguments.data(), arguments.size()},
                 .hints = {hints.data(), hints.size()}});
  });
}

}  // namespace

const char* warptune_error_message() { return last_message.c_str(); }

const char* warptune_version() { return WARPTUNE_VERSION; }

warptune_status warptune_bundle_load(const char* path, warptune_bundle** bundle) {
  return make_handle(bundle, [&] { return wt::Bundle::load(given(path, "the path")); });
}

warptune_status warptune_bundle_from_bytes(const void* bytes, size_t count, warptune_bundle** bundle) {
  return make_handle(bundle, [&] {
    return wt::Bundle::from_bytes({static_cast<const std::byte*>(given(bytes, "bytes")), count});
  });
}

warptune_status warptune_bundle_save(const warptune_bundle* bundle, const char* path) {
  return guarded([&] { given(bundle, "the bundle")->save(given(path, "the path")); });
}

void warptune_bundle_free(warptune_bundle* bundle) { delete bundle; }

warptune_status warptune_kernel_from_bundle(const warptune_bundle* bundle, const char* name,
                                            const char* const* defines, warptune_kernel** kernel) {
  return make_handle(kernel, [&] {
    return wt::Kernel::load(*given(bundle, "the bundle"), name != nullptr ? name : "", config_of(defines));
  });
}

warptune_status warptune_kernel_from_spec(const char* spec, const char* folder, const char* source,
                                          const char* const* defines, warptune_kernel** kernel) {
  return make_handle(kernel, [&] {
    return wt::Spec::parse(given(spec, "the spec"), folder != nullptr ? folder : ".",
                           source != nullptr ? wt::Source(source) : wt::Source())
        .define(config_of(defines))
        .kernel();
  });
}

warptune_status warptune_kernel_bundle(const warptune_kernel* kernel, warptune_bundle** bundle) {
  return make_handle(bundle, [&] { return given(kernel, "the kernel")->bundle(); });
}

void warptune_kernel_free(warptune_kernel* kernel) { delete kernel; }

warptune_status warptune_kernel_call(const warptune_kernel* kernel, int32_t device, void* stream,
                                     const int64_t* grid, const warptune_argument* arguments, size_t count) {
  return with_call(kernel, device, stream, grid, {arguments, count},
                   [](const wt::Kernel& own, const wt::Call& call) { own(call); });
}

warptune_status warptune_kernel_prepare(const warptune_kernel* kernel, int32_t device, void* stream,
                                        const int64_t* grid, const warptune_argument* arguments,
                                        size_t count) {
  return with_call(kernel, device, stream, grid, {arguments, count},
                   [](const wt::Kernel& own, const wt::Call& call) { own.prepare(call); });
}
