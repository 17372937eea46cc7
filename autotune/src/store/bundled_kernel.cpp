#include "store/bundled_kernel.hpp"

#include <algorithm>
#include <warptune/bundle.hpp>
#include <warptune/error.hpp>

#include "system/files.hpp"

namespace warptune {
namespace {

/// A constraint that is a function sees only the configuration, and these have all passed it already.
Space narrowed(const ImplementationDefinition& implementation, const std::vector<ReadyVariant>& variants) {
  std::vector<Config> configs;
  for (const ReadyVariant& variant : variants) {
    if (variant.implementation != implementation.name) continue;
    Config& tuned = configs.emplace_back();
    for (const std::string& name : implementation.space.names()) tuned.set(name, variant.config[name]);
  }
  // With nothing to list, any one configuration serves to say that its binary is missing.
  Space space = configs.empty() ? Space() : Space(configs);
  if (configs.empty() && !implementation.space.configs().empty())
    space = Space{implementation.space.configs().front()};
  for (const Space::Axis& axis : implementation.space.axes()) {
    if (configs.empty()) space.tune(axis.name, axis.values);
  }
  for (const Space::Constraint& constraint : implementation.space.constraints()) {
    if (!constraint.predicate) space.where(constraint.expression);
  }
  return space;
}

std::string describe(const BundledKernel& kernel) {
  return describe(kernel.interface.name, kernel.options.defines);
}

}  // namespace

Options options_for_bundle(const Definition& definition, const std::vector<ReadyVariant>& variants) {
  Options options = definition.options;
  options.space =
      options.implementations.empty() ? narrowed(definition.implementations.front(), variants) : Space();
  for (std::size_t index = 0; index < options.implementations.size(); ++index) {
    options.implementations[index].space = narrowed(definition.implementations[index], variants);
  }
  return options;
}

BundledKernel pick_from_bundle(std::vector<BundledKernel> kernels, const std::string& name,
                               const Config& defines, const std::string& origin) {
  std::string contents;
  for (const BundledKernel& kernel : kernels) contents += (contents.empty() ? "" : "; ") + describe(kernel);
  std::erase_if(kernels, [&](const BundledKernel& kernel) {
    const Config& own = kernel.options.defines;
    return (!name.empty() && kernel.interface.name != name) || Config(own).update(defines) != own;
  });
  if (kernels.size() == 1) return std::move(kernels.front());
  throw OptionError(origin +
                    (kernels.empty() ? " has no " + describe(name.empty() ? "kernel" : name, defines)
                                     : " has several kernels, so give a name and defines") +
                    "; it holds " + contents);
}

void Bundle::save(const std::filesystem::path& path) const { write_file(path, bytes_); }

}  // namespace warptune
