// A launcher as a Module, so that it is tuned, cached and launched as a kernel is.

#include <boost/core/demangle.hpp>
#include <warptune/error.hpp>

#include <ios>
#include "launcher/host_call.hpp"
#include "system/shared_library.hpp"

namespace warptune {
namespace {

/// Without its template arguments and parameters, which run to pages in a library's kernel.
std::string short_name(const std::string& symbol) {
  std::string name = boost::core::demangle(symbol.c_str());
  const std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(unnamed)) != std::string::npos;) name.erase(at, unnamed.size());
  name = name.substr(0, name.find_first_of("<("));
  return name.substr(name.rfind(' ') + 1);
}

class LauncherModule final : public Module {
 public:
  LauncherModule(Backend& backend, const Binary& binary, ModuleUse use)
      : Module(backend.info(), binary),
        loaded_{.name = name(), .backend = &backend},
        library_(binary.host_image, name() + ": the launcher's host code does not load"),
        entry_(reinterpret_cast<launcher::Entry>(library_.find("warptune_launcher"))) {
    if (entry_ == nullptr) throw DeviceError(name() + ": the launcher's host code has no entry");
    set_demands({.max_threads = device().max_threads});
    Binary kernel{.arch = binary.arch,
                  .image = binary.image,
                  .cuda_version = binary.cuda_version,
                  .variables = binary.variables,
                  .host_image = binary.host_image,
                  .kernels = binary.kernels};
    for (const std::string& symbol : binary.kernels) {
      kernel.symbol = symbol;
      kernel.signature.name = name() + ": its kernel " + short_name(symbol);
      loaded_.kernels.push_back(loaded_.kernels.empty() ? backend.load(kernel, use)
                                                        : loaded_.kernels.front()->sibling(kernel));
    }
    for (const Variable& each : binary.variables)
      loaded_.variables.push_back(
          {.address = each.symbol.empty() ? nullptr : variable(each.symbol), .bytes = each.declaration.size});
  }

  /// The host code works out its own launches.
  void launch(CUstream_st* stream, const Launch& /*launch*/, const Grid& /*block*/,
              void** parameters) const override {
    note_launch();
    launcher::HostCall(loaded_, stream).run(entry_, parameters);
  }

  [[nodiscard]] void* variable(const std::string& symbol) const override {
    return loaded_.kernels.empty() ? nullptr : loaded_.kernels.front()->variable(symbol);
  }

  [[nodiscard]] std::shared_ptr<Module> sibling(const Binary& kernel) const override {
    return loaded_.kernels.at(0)->sibling(kernel);
  }

 private:
  /// Before GCC 13, `std::cerr` needs it, and the launcher's own was dropped with what it cannot reach.
  std::ios_base::Init streams_;
  launcher::Loaded loaded_;
  SharedLibrary library_;
  launcher::Entry entry_;
};

}  // namespace

std::shared_ptr<Module> load_module(Device device, const Binary& binary, ModuleUse use) {
  if (binary.host_image.empty()) return backend_of(device).load(binary, use);
  return std::make_shared<LauncherModule>(backend_of(device), binary, use);
}

}  // namespace warptune
