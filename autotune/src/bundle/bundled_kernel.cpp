#include "bundle/bundled_kernel.hpp"

#include <algorithm>
#include <tuple>
#include <warptune/error.hpp>
#include "call/tensor_defines.hpp"
#include "variants/variants.hpp"

namespace warptune {
namespace {

/// A constraint that is a function sees only the configuration, and these have all passed it already.
Space narrowed(const ImplementationDefinition& implementation, const std::vector<ReadyVariant>& variants) {
  std::vector<Config> configs;
  for (const ReadyVariant& variant : variants) {
    if (variant.implementation != implementation.name) continue;
    Config tuned;
    for (const std::string& name : implementation.space.names()) tuned.set(name, variant.config[name]);
    if (std::ranges::count(configs, tuned) == 0) configs.push_back(std::move(tuned));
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

}  // namespace

void settle(BundledKernel& kernel, const Definition& definition) {
  std::map<std::tuple<std::string, std::string, std::string>, ReadyVariant> sorted;
  for (const ReadyVariant& variant : kernel.variants)
    sorted.try_emplace({variant.implementation, variant.arch, sorted_text(variant.config)}, variant);
  kernel.variants.clear();
  for (auto& item : sorted) kernel.variants.push_back(std::move(item.second));

  Options& options = kernel.options = definition.options;
  options.space = options.implementations.empty()
                      ? narrowed(definition.implementations.front(), kernel.variants)
                      : Space();
  for (std::size_t index = 0; index < options.implementations.size(); ++index)
    options.implementations[index].space = narrowed(definition.implementations[index], kernel.variants);
}

BundledKernel pick_from_bundle(const std::shared_ptr<const Container>& bundle, const std::string& name,
                               const Config& defines) {
  std::vector<BundleListing> kernels = list_bundle(*bundle);
  std::string contents;
  for (const BundleListing& kernel : kernels)
    contents += (contents.empty() ? "" : "; ") + describe(kernel.name, kernel.defines);
  std::erase_if(kernels, [&](const BundleListing& kernel) {
    return (!name.empty() && kernel.name != name) || Config(kernel.defines).update(defines) != kernel.defines;
  });
  // Otherwise a kernel could not be picked beside one that has the same defines and more.
  if (!name.empty() && std::ranges::count(kernels, defines, &BundleListing::defines) == 1)
    std::erase_if(kernels, [&](const BundleListing& kernel) { return kernel.defines != defines; });
  if (!kernels.empty()) {
    BundledKernel first = decode_kernel(bundle, kernels.front());
    // One serves for those that differ only in what its tensors set.
    const auto is_sibling = [&](const BundleListing& other) {
      return other.name == first.interface.name && other.defines.size() == first.options.defines.size() &&
             std::ranges::all_of(other.defines, [&](const Config::Item& define) {
               const Value* own = first.options.defines.find(define.first);
               return own != nullptr &&
                      (*own == define.second || is_set_by_tensors(first.options, define.first));
             });
    };
    if (std::all_of(kernels.begin() + 1, kernels.end(), is_sibling)) return first;
  }
  throw OptionError(bundle->origin() +
                    (kernels.empty() ? " has no " + describe(name.empty() ? "kernel" : name, defines)
                                     : " has several kernels, so give a name and defines") +
                    "; it holds " + contents);
}

}  // namespace warptune
