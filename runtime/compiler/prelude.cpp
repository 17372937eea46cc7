#include "prelude.hpp"

#include <algorithm>
#include <map>

#include "cache.hpp"
#include "command_line.hpp"
#include "compile/dependencies.hpp"
#include "frontend.hpp"
#include "system/digest.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

bool is_current(const std::vector<Dependency>& dependencies) {
  return std::ranges::all_of(dependencies,
                             [](const Dependency& each) { return file_digest(each.path) == each.digest; });
}

/// An entry is the length of the list of files, that list, and then the precompiled header as it is.
Prelude load_or_make(const CompileRequest& request, const std::string& name) {
  const Cache cache(request.cache);
  if (const auto entry = cache.load(name)) {
    const std::string_view rest = std::string_view(*entry).substr(entry->find('\n') + 1);
    const std::size_t list_bytes = std::strtoul(entry->c_str(), nullptr, 10);
    CompileResponse list = decode_response(rest.substr(0, list_bytes));
    if (is_current(list.dependencies)) {
      return {.precompiled = Descriptor::in_memory(rest.substr(list_bytes)),
              .dependencies = std::move(list.dependencies)};
    }
  }
  Descriptor file = Descriptor::in_memory();
  CompileResponse list;
  list.dependencies = precompile_prelude(request, file.path());
  const std::string encoded = encode(list);
  cache.store(name, std::to_string(encoded.size()) + "\n" + encoded + read_file(file.path()));
  return {.precompiled = std::move(file), .dependencies = std::move(list.dependencies)};
}

}  // namespace

std::shared_ptr<const Prelude> prelude_for(const CompileRequest& request) {
  Digester key;
  key.add(request.toolchain);
  for (const std::string& argument : cuda_arguments(request)) key.add(argument);
  const std::string name = "preludes/" + key.finish();

  constexpr std::size_t most_kept = 4;
  static std::map<std::string, std::shared_ptr<const Prelude>> kept;
  if (const auto found = kept.find(name); found != kept.end() && is_current(found->second->dependencies)) {
    return found->second;
  }
  auto prelude = std::make_shared<const Prelude>(load_or_make(request, name));
  if (kept.size() >= most_kept) kept.erase(kept.begin());
  return kept[name] = std::move(prelude);
}

}  // namespace warptune
