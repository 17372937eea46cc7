#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <warptune/error.hpp>

#include "spec/kernel_source.hpp"
#include "spec/t1.hpp"
#include "spec/text.hpp"

namespace warptune {
namespace {

constexpr std::array<const char*, 3> axis_names{"X", "Y", "Z"};
constexpr std::size_t most_divisors = 16;

void read_source(const T1Node& kernel, const std::filesystem::path& folder, Spec& spec) {
  if (const std::string language = kernel["Language"].text_or("CUDA"); text::lower(language) != "cuda")
    kernel["Language"].fail("the kernel is in " + text::quote(language) + ", but only CUDA can be tuned");
  spec.options.name = kernel["KernelName"].text();
  const T1Node file = kernel["KernelFile"];
  const std::string name = file.text();
  try {
    spec.source = read_kernel_source(resolve_path(folder, name));
  } catch (const FileError& error) {
    file.fail(error.what());
  }
  for (const T1Node& option : kernel["CompilerOptions"].elements()) {
    // The prelude needs C++14, and the default standard takes the same sources.
    const std::string flag = option.text();
    if (!flag.ends_with("-std=c++11") && !flag.ends_with("-std=c++03")) spec.options.flags.push_back(flag);
  }
}

class LaunchReader {
 public:
  LaunchReader(const T1Node& kernel, Options& options) : kernel_(kernel), options_(options) {}

  void read() {
    const std::vector<T1Node> problem = kernel_["ProblemSize"].elements();
    if (problem.size() > axis_names.size()) kernel_["ProblemSize"].fail("it has more than 3 sizes");
    if (!kernel_["LocalSize"]["X"]) kernel_["LocalSize"]["X"].fail("it is missing");
    const bool has_divisors = kernel_["GridDivX"] || kernel_["GridDivY"] || kernel_["GridDivZ"];
    const bool from_problem = !problem.empty() && (has_divisors || !kernel_["GlobalSize"]);
    if (!from_problem && !kernel_["GlobalSize"]["X"]) kernel_["GlobalSize"]["X"].fail("it is missing");
    for (std::size_t axis = 0; axis < axis_names.size(); ++axis) {
      options_.block.push_back(extent(kernel_["LocalSize"][axis_names[axis]]));
      if (!from_problem) {
        options_.grid.push_back(blocks_of_global_size(axis));
      } else if (axis < problem.size()) {
        options_.grid.push_back(blocks_of_problem(problem[axis], axis));
      }
    }
    if (const T1Node bytes = kernel_["SharedMemory"]) options_.shared_bytes = extent(bytes);
  }

 private:
  [[nodiscard]] Expression extent(const T1Node& node) const {
    return node ? read_t1_expression(node, kernel_, options_.space) : Expression(1);
  }

  [[nodiscard]] Expression divided(const T1Node& size, const std::string& divisor) const {
    return size.expression(fmt::format("cdiv({}, {})", extent(size).text(), divisor));
  }

  [[nodiscard]] Expression blocks_of_problem(const T1Node& size, std::size_t axis) const {
    const T1Node divisors = kernel_[std::string("GridDiv") + axis_names[axis]];
    if (!divisors) return divided(size, options_.block[axis].text());
    const std::vector<T1Node> factors = divisors.elements();
    if (factors.size() > most_divisors) divisors.fail(fmt::format("there are more than {}", most_divisors));
    std::string product;
    for (const T1Node& factor : factors)
      product += fmt::format("{}({})", product.empty() ? "" : " * ", extent(factor).text());
    return divided(size, product.empty() ? "1" : product);
  }

  /// CUDA counts blocks, as Vulkan does, and OpenCL counts threads.
  [[nodiscard]] Expression blocks_of_global_size(std::size_t axis) const {
    const T1Node size = kernel_["GlobalSize"][axis_names[axis]];
    const std::string type = text::lower(kernel_["GlobalSizeType"].text_or("CUDA"));
    if (type == "opencl") return divided(size, options_.block[axis].text());
    if (type != "cuda" && type != "vulkan")
      kernel_["GlobalSizeType"].fail("it must be CUDA, OpenCL or Vulkan");
    return extent(size);
  }

  const T1Node& kernel_;
  Options& options_;
};

void read_strategy(const T1Node& node, Search& search) {
  if (!node) return;
  const std::string name = text::lower(node["Name"].text());
  if (name == "brute_force" || name == "deterministic" || name == "exhaustive") {
    search.strategy = "exhaustive";
  } else if (name == "random_sample" || name == "random") {
    search.strategy = "random";
  } else if (name == "model" || name == "bayes_opt") {
    search.strategy = "model";
  } else if (name != "auto") {
    node.warn("there is no strategy " + text::quote(node["Name"].text()) + ", so 'auto' is used");
  }
  if (!node["Attributes"].elements().empty()) node["Attributes"].warn("they are left out");
}

void read_budget(const T1Node& node, Search& search) {
  const std::string type = node["Type"].text();
  const T1Node value = node["BudgetValue"];
  if (type == "TuningDuration") {
    search.seconds = value.number();
    if (search.seconds <= 0 || search.seconds > 1e9) value.fail("it must be above 0, and at most 1e9");
  } else if (type == "ConfigurationCount") {
    if (value.number() < 1 || value.number() > 1e9) value.fail("it must be from 1 to 1e9");
    search.budget = static_cast<std::size_t>(value.number());
  } else {
    node.warn(text::quote(type) + " is left out; give a ConfigurationCount or a TuningDuration");
  }
}

}  // namespace

Spec load_t1_spec(const std::filesystem::path& path) {
  const T1Node document = T1Node::load(path);
  const T1Node kernel = document["KernelSpecification"];
  if (!kernel) kernel.fail("it is missing");
  Spec spec;
  spec.options.space = read_t1_space(document);
  read_source(kernel, path.parent_path(), spec);
  LaunchReader(kernel, spec.options).read();
  read_t1_arguments(kernel, spec);
  spec.source = with_kernel_tuner_macros(spec);
  if (!kernel["ReferenceArguments"].elements().empty())
    kernel["ReferenceArguments"].warn(
        "they are left out, and outputs are compared with the candidates' consensus");
  read_strategy(document["Search"], spec.options.search);
  for (const T1Node& budget : document["Budget"].elements()) read_budget(budget, spec.options.search);
  return spec;
}

}  // namespace warptune
