#pragma once

#include <map>
#include <string>
#include <vector>
#include <warptune/bundle.hpp>

#include "call/variable_settings.hpp"
#include "store/container.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// Version 2 differs only in that its readers heed the list of features. A bundle that needs none beyond
/// those of version 1 is written as that.
inline constexpr ContainerFormat bundle_format{
    .kind = "bundle", .version = 2, .largest = std::size_t{2} << 30};

/// All that a Kernel needs in order to run with no source.
struct BundledKernel : Prebuilt {
  /// Without sources. Each space lists the configurations that are here, and keeps its constraints.
  Options options;
  /// As much of the table as launching needs: no candidates, and only the rejected that have binaries.
  std::vector<TableEntry> winners;
  VariableSettings variables;
  std::map<std::string, ArgumentSpec> arguments;
  std::vector<Config> shapes;
};

/// A bundle's list of kernels says this much of each.
struct BundleListing : Bundle::Item {
  std::size_t part = 0;
};

/// Sorts the variants, drops repeats, and replaces each space by their configurations.
void settle(BundledKernel& kernel, const Definition& definition);

/// All that decides how a call is checked and launched, but for the configurations.
std::string rules_of(const BundledKernel& kernel);

/// Each must be settled. Their `winners` are not read.
std::string encode_bundle(std::vector<BundledKernel> kernels);
std::vector<BundleListing> list_bundle(const Container& bundle);
BundledKernel decode_kernel(const std::shared_ptr<const Container>& bundle, const BundleListing& listing);

/// The one with this name, if that is given, and with these defines among its own.
BundledKernel pick_from_bundle(const std::shared_ptr<const Container>& bundle, const std::string& name,
                               const Config& defines);

}  // namespace warptune
