#pragma once

#include <filesystem>
#include <warptune/spec.hpp>

#include "spec/t1_node.hpp"

namespace warptune {

Spec load_t1_spec(const std::filesystem::path& path);

Space read_t1_space(const T1Node& document);
/// The spec must have its source, name and space by now.
void read_t1_arguments(const T1Node& kernel, Spec& spec);
/// The spec's source, with what Kernel Tuner defines for one. The spec must have its space and launch by now.
Source with_kernel_tuner_macros(const Spec& spec);
/// An expression in which `ProblemSize[i]`, `max(parameter)` and `min(parameter)` have been replaced.
Expression read_t1_expression(const T1Node& node, const T1Node& kernel, const Space& space);

}  // namespace warptune
