#include "shared_variables.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <utility>

namespace warptune {
namespace {

constexpr const char* address_prefix = "warptune_address_of_";

/// Where the line has the symbol as a word of its own.
std::size_t find_symbol(llvm::StringRef line, llvm::StringRef symbol) {
  const auto is_of_name = [&](std::size_t at) {
    return at < line.size() && (llvm::isAlnum(line[at]) || llvm::StringRef("_$%.").contains(line[at]));
  };
  std::size_t at = line.find(symbol);
  while (at != llvm::StringRef::npos && (is_of_name(at - 1) || is_of_name(at + symbol.size())))
    at = line.find(symbol, at + 1);
  return at;
}

/// False if the PTX does not define it.
bool redirect_in_ptx(const std::string& symbol, const std::string& address, std::string& ptx) {
  std::string rewritten;
  bool is_defined = false;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    const llvm::StringRef code = line.split("//").first.trim();
    const std::size_t at = find_symbol(code, symbol);
    if (at != llvm::StringRef::npos && !code.starts_with(".")) {
      // An instruction takes a register wherever it takes a variable's name.
      rewritten +=
          ("{ .reg .u64 %place; ld.const.u64 %place, [" + address + "]; cvta.to.global.u64 %place, %place; " +
           code.take_front(at) + "%place" + code.drop_front(at + symbol.size()) + " }\n")
              .str();
      continue;
    }
    rewritten += line.str() + '\n';
    if (at != llvm::StringRef::npos && at < code.find('=') && code.contains(".global ") &&
        !std::exchange(is_defined, true))
      rewritten += ".const .align 8 .u64 " + address + " = generic(" + symbol + ");\n";
  }
  if (is_defined) ptx = std::move(rewritten);
  return is_defined;
}

}  // namespace

void reach_variables_by_address(Binary& binary) {
  for (Variable& variable : binary.variables) {
    const std::string address = address_prefix + variable.symbol;
    if (variable.kernel_may_write && redirect_in_ptx(variable.symbol, address, binary.ptx))
      variable.address_symbol = address;
  }
}

void reach_variables_by_address(llvm::Module& module, Binary& binary) {
  constexpr unsigned constant_address_space = 4;
  llvm::IRBuilder<> builder(module.getContext());
  for (Variable& variable : binary.variables) {
    llvm::GlobalVariable* own = variable.kernel_may_write ? module.getNamedGlobal(variable.symbol) : nullptr;
    if (own == nullptr) continue;
    llvm::convertUsersOfConstantsToInstructions({own});
    variable.address_symbol = address_prefix + variable.symbol;
    auto* address = new llvm::GlobalVariable(
        module, own->getType(), false, llvm::GlobalValue::ExternalLinkage, own, variable.address_symbol,
        nullptr, llvm::GlobalValue::NotThreadLocal, constant_address_space, true);
    for (llvm::Use& use : llvm::make_early_inc_range(own->uses())) {
      auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
      if (user == nullptr) continue;
      builder.SetInsertPoint(user->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      llvm::LoadInst* load = builder.CreateLoad(own->getType(), address);
      load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(module.getContext(), {}));
      use.set(load);
    }
  }
}

}  // namespace warptune
