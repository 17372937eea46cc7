#include "local_tensor_maps.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>

#include <map>
#include <set>
#include <warptune/error.hpp>

#include "ptx_instructions.hpp"

namespace warptune {
namespace {

struct PtxFunction {
  std::string name;
  bool is_kernel = false;
  llvm::StringRef body;
};

/// A declaration is among them too, with whatever stands between it and the next function as its body.
std::vector<PtxFunction> ptx_functions(llvm::StringRef ptx) {
  const auto next_keyword = [&](std::size_t from) {
    const std::size_t entry = ptx.find(".entry ", from);
    return std::min(entry, ptx.take_front(entry).find(".func ", from));
  };
  std::vector<PtxFunction> functions;
  for (std::size_t at = next_keyword(0); at != llvm::StringRef::npos;) {
    const std::size_t end = next_keyword(at + 1);
    const llvm::StringRef text = ptx.slice(at, end);
    llvm::StringRef header = text.split(' ').second.ltrim();
    if (header.starts_with("(")) header = header.split(')').second;
    const std::vector<std::string> names =
        ptx_names(header.take_until([](char each) { return each == '('; }));
    if (!names.empty())
      functions.push_back({names.front(), text.starts_with(".entry"), text.substr(text.find_first_of("{;"))});
    at = end;
  }
  return functions;
}

/// Which registers and parameters get their values from which, whatever the order of the instructions.
class AddressFlow {
 public:
  void add(const PtxFunction& function) {
    // Each call declares its arguments and its result anew, under the same names.
    int calls = 0;
    const auto node = [&](const std::string& name) {
      if (name.starts_with("param")) return function.name + ' ' + name + ' ' + std::to_string(calls);
      if (name.starts_with("retval")) return function.name + ' ' + name + ' ' + std::to_string(calls - 1);
      return function.name + ' ' + name;
    };
    for (const PtxInstruction& instruction : ptx_instructions(function.body)) {
      const llvm::StringRef opcode = instruction.opcode;
      std::vector<std::vector<std::string>> operands;
      for (const std::string& operand : instruction.operands) {
        operands.push_back(ptx_names(operand));
        if (instruction.name() != "call" || operand.starts_with('('))
          llvm::transform(operands.back(), operands.back().begin(), node);
      }
      if (operands.empty() || operands.front().empty()) continue;
      if (instruction.name() == "call") {
        add_call(instruction, operands, function.name + " retval0 " + std::to_string(calls));
        ++calls;
      } else if (opcode.starts_with("cvta.local")) {
        locals_.emplace_back(operands.front().front(), function.name);
      } else if (opcode.contains("tensor")) {
        // The other addresses of such an instruction are in shared or global memory.
        for (const auto& [text, names] : llvm::zip(instruction.operands, operands)) {
          if (text.starts_with('[') && !names.empty()) maps_.emplace(names.front(), instruction.opcode);
        }
      } else if (passes_address_on(instruction)) {
        // The difference of two addresses is none.
        const std::size_t sources = instruction.name() == "sub" ? 1 : operands.size() - 1;
        for (const std::vector<std::string>& names : llvm::ArrayRef(operands).slice(1).take_front(sources))
          connect(names, operands.front());
      }
    }
  }

  void refuse_local_maps() const {
    std::set<std::string> seen;
    for (const auto& [local, function] : locals_) {
      std::vector<std::string> pending{local};
      while (!pending.empty()) {
        const std::string node = std::move(pending.back());
        pending.pop_back();
        if (!seen.insert(node).second) continue;
        if (const auto map = maps_.find(node); map != maps_.end()) {
          throw CompileError("error: " + llvm::demangle(function) + " gives " + map->second +
                             " a tensor map in local memory, where the GPU cannot read it; pass the map by "
                             "reference from a const __grid_constant__ parameter, or from constant or global "
                             "memory, and neither copy it nor write to the parameter that holds it");
        }
        const auto [first, last] = flows_to_.equal_range(node);
        for (auto edge = first; edge != last; ++edge) pending.push_back(edge->second);
      }
    }
  }

 private:
  static bool passes_address_on(const PtxInstruction& instruction) {
    return llvm::is_contained({"mov", "add", "sub", "mad", "and", "or", "selp", "cvta"},
                              instruction.name()) ||
           instruction.opcode.starts_with("ld.param") || instruction.opcode.starts_with("st.param");
  }

  void connect(const std::vector<std::string>& sources, const std::vector<std::string>& targets) {
    for (const std::string& source : sources) {
      for (const std::string& target : targets) flows_to_.emplace(source, target);
    }
  }

  void add_call(const PtxInstruction& call, const std::vector<std::vector<std::string>>& operands,
                const std::string& result) {
    const std::size_t at = call.operands.front().starts_with('(') ? 1 : 0;
    if (at + 1 >= operands.size() || operands[at].empty()) return;
    const std::string& callee = operands[at].front();
    flows_to_.emplace(callee + " func_retval0", result);
    for (const auto& [position, argument] : llvm::enumerate(operands[at + 1]))
      flows_to_.emplace(argument,
                        llvm::join_items("", callee, ' ', callee, "_param_", std::to_string(position)));
  }

  std::multimap<std::string, std::string> flows_to_;
  /// Each generic address of local memory, with the function that takes it.
  std::vector<std::pair<std::string, std::string>> locals_;
  /// Each register that is used as a tensor map's address, with the opcode that uses it.
  std::map<std::string, std::string> maps_;
};

}  // namespace

void refuse_local_tensor_maps(std::string_view ptx, std::string_view kernel) {
  if (ptx.find("cvta.local") == std::string_view::npos || ptx.find(".tensor") == std::string_view::npos)
    return;
  AddressFlow flow;
  for (const PtxFunction& function : ptx_functions(ptx)) {
    if (!function.is_kernel || kernel.empty() || function.name == kernel) flow.add(function);
  }
  flow.refuse_local_maps();
}

}  // namespace warptune
