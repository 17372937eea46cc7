#include <algorithm>
#include <warptune/error.hpp>
#include <warptune/library.hpp>
#include <warptune/shipped.hpp>

namespace warptune {

std::vector<std::string> shipped_names() {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(data_folder() / "kernels", missing)) {
    if (file.path().extension() == ".toml") names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

Spec shipped(const std::string& name) {
  const std::vector<std::string> names = shipped_names();
  if (std::ranges::count(names, name) != 0) return Spec::load(data_folder() / "kernels" / (name + ".toml"));
  std::string list;
  for (const std::string& each : names) list += (list.empty() ? "" : ", ") + each;
  throw OptionError("no shipped kernel is named '" + name + "'; there are: " + list);
}

}  // namespace warptune
