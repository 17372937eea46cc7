#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/table.hpp>

#include "call/variable_settings.hpp"
#include "variants.hpp"

namespace warptune {

/// All that a Kernel needs in order to run with no source.
struct BundledKernel {
  /// Without sources. Each space lists the configurations that are here, and keeps its constraints.
  Options options;
  Signature interface;
  Table table;
  std::vector<ReadyVariant> variants;
  VariableSettings variables;
};

/// Replaces each space by the configurations of `variants`, and drops what only compiling needs.
Options options_for_bundle(const Definition& definition, const std::vector<ReadyVariant>& variants);

bool is_bundle(std::string_view bytes);
std::string encode_bundle(const std::vector<BundledKernel>& kernels);
/// `origin` starts its error messages.
std::vector<BundledKernel> decode_bundle(std::string_view bytes, const std::string& origin);

/// The one with this name, if that is given, and with these defines among its own.
BundledKernel pick_from_bundle(std::vector<BundledKernel> kernels, const std::string& name,
                               const Config& defines, const std::string& origin);

}  // namespace warptune
