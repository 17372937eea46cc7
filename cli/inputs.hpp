#pragma once

#include <string>
#include <utility>
#include <vector>
#include <warptune/spec.hpp>

namespace cli {

/// Splits "NAME=VALUE", or throws a UsageError that names `option`.
std::pair<std::string, std::string> split_assignment(const std::string& text, const std::string& option);

/// "NAME" alone is 1, as for any compiler.
warptune::Config parse_defines(const std::vector<std::string>& defines);

/// Such as "M=512,N=512".
warptune::Config parse_shape(const std::string& text);

/// Each shape with each value of a list such as "M=128,256".
std::vector<warptune::Config> sweep(const std::vector<warptune::Config>& shapes, const std::string& text);

warptune::Device open_device(const std::string& name);

/// CUDA source, PTX or a cubin, by its name.
bool is_source_file(const std::string& input);

/// A spec file, or a shipped kernel by name.
warptune::Spec load_spec(const std::string& input);

}  // namespace cli
