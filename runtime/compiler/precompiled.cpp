#include "precompiled.hpp"

#include <algorithm>
#include <list>
#include <warptune/error.hpp>

#include "assembler.hpp"
#include "cache/cache.hpp"
#include "command_line.hpp"
#include "compile/dependencies.hpp"
#include "header_compiler.hpp"
#include "system/digest.hpp"

namespace warptune {
namespace {

using Shared = std::shared_ptr<const Precompiled>;

/// An entry is the length of the facts on a line, the facts, and then the precompiled header as it is.
bool load(const Cache& cache, const std::string& name, Precompiled& header) {
  return cache.find(name, [&](std::string& entry) {
    const std::size_t start = entry.find('\n') + 1;
    const std::size_t length = std::strtoul(entry.c_str(), nullptr, 10);
    static_cast<HeaderFacts&>(header) = decode_header_facts(std::string_view(entry).substr(start, length));
    header.bytes = std::move(entry.erase(0, start + length));
    return are_current(header.dependencies);
  });
}

Shared find_or_make(const CompileRequest& request, const Digester& key, const Shared& base,
                    FunctionRef<std::optional<Precompiled>()> make) {
  constexpr std::size_t most_kept = 6;
  static std::list<std::pair<std::string, Shared>> kept;
  const std::string name = "preludes/" + key.finish();
  const auto found = std::ranges::find_if(kept, [&](const auto& each) { return each.first == name; });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
    if (are_current(found->second->dependencies)) return found->second;
    kept.pop_front();
  }
  const Cache cache(request.cache);
  Precompiled header;
  if (!load(cache, name, header)) {
    std::optional<Precompiled> made = make();
    // A source that failed may be mended in any way, so nothing is kept.
    if (!made) return base;
    header = std::move(*made);
    const std::string facts = encode(header);
    cache.store(name, std::to_string(facts.size()) + "\n" + facts + header.bytes);
  }
  header.base = base;
  header.digest = digest(header.bytes);
  kept.emplace_front(name, std::make_shared<const Precompiled>(std::move(header)));
  if (kept.size() > most_kept) kept.pop_back();
  return kept.front().second;
}

std::string prelude_text(const CompileRequest& request) {
  const int version = toolkit_version(request);
  std::string text = "#define __CUDACC_VER_MAJOR__ " + std::to_string(version / 1000) +
                     "\n#define __CUDACC_VER_MINOR__ " + std::to_string(version % 1000 / 10) +
                     "\n#define __CUDACC_VER_BUILD__ " + std::to_string(cuda_build(request)) + "\n";
  const auto include = [&](const char* name) {
    return "#include \"" + request.resources + "/prelude/" + name + "\"\n";
  };
  if (request.for_host)
    return text + (request.target().is_host() ? "#define WARPTUNE_CPU 1\n" : "") + include("gpu.cuh") +
           include("launcher.cuh");
  if (request.target().instructions == Target::Instructions::specific)
    text += "#define __CUDA_ARCH_SPECIFIC__ __CUDA_ARCH_LIST__\n";
  if (request.target().instructions != Target::Instructions::common)
    text += "#define __CUDA_ARCH_FAMILY_SPECIFIC__ __CUDA_ARCH_LIST__\n";
  return text + include(request.target().is_host() ? "cpu.cuh" : "gpu.cuh");
}

Shared prelude_for(const CompileRequest& request) {
  Digester key;
  key.add(request.toolchain).add(request.arch);
  for (const std::string& argument : cuda_arguments(request)) key.add(argument);
  return find_or_make(request, key, nullptr, [&] {
    check_toolkit(request);
    return compile_prelude(request, prelude_text(request));
  });
}

}  // namespace

Shared precompiled_for(CompileRequest& request) {
  Shared prelude = prelude_for(request);
  const auto moved = std::erase_if(request.defines, [&](const Define& define) {
    if (!std::ranges::binary_search(prelude->tested, define.name())) return false;
    request.flags.push_back("-D" + define.head + "=" + define.text);
    return true;
  });
  if (moved != 0) return precompiled_for(request);

  const std::string directives = leading_directives(request.headers + request.source);
  if (directives.empty()) return prelude;
  Digester key;
  // Another release may make the same prelude, and yet lay out its entries differently.
  key.add(request.toolchain).add(prelude->digest).add(directives).add(request.path);
  for (const std::string& folder : request.include_dirs) key.add(folder);
  for (const Define& define : request.defines) key.add(define.name());
  return find_or_make(request, key, prelude, [&] { return compile_includes(request, *prelude, directives); });
}

}  // namespace warptune
