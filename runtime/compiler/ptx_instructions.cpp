#include "ptx_instructions.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/IR/InlineAsm.h>

namespace warptune {
namespace {

bool is_in_ptx_name(char each) { return llvm::isAlnum(each) || each == '_' || each == '$' || each == '%'; }

/// Line directives go too, since no semicolon ends them.
std::string without_ptx_comments(llvm::StringRef text) {
  std::string code;
  while (!text.empty()) {
    if (text.starts_with("//") || text.starts_with(".loc\t") || text.starts_with(".loc ")) {
      text = text.substr(text.find('\n'));
    } else if (text.starts_with("/*")) {
      text = text.split("*/").second;
    } else {
      code += text.front();
      text = text.drop_front();
    }
  }
  return code;
}

/// Drops the braces of scopes, labels and the predicate.
llvm::StringRef from_opcode(llvm::StringRef statement) {
  while (true) {
    statement = statement.ltrim(" \t\r\n{}");
    const llvm::StringRef after_name = statement.drop_while(is_in_ptx_name).ltrim();
    if (statement.starts_with("@")) {
      statement = statement.ltrim("@! ").drop_while(is_in_ptx_name);
    } else if (after_name.starts_with(":")) {
      statement = after_name.drop_front();
    } else {
      return statement;
    }
  }
}

std::vector<std::string> split_operands(llvm::StringRef text) {
  std::vector<std::string> operands;
  int depth = 0;
  for (const char each : text) {
    if (llvm::isSpace(each)) continue;
    if (operands.empty()) operands.emplace_back();
    if (each == '[' || each == '{' || each == '(') ++depth;
    if (each == ']' || each == '}' || each == ')') --depth;
    if (each == ',' && depth == 0) {
      operands.emplace_back();
    } else {
      operands.back() += each;
    }
  }
  return operands;
}

}  // namespace

bool PtxInstruction::is_arithmetic() const {
  return llvm::is_contained({"abs",  "add", "and", "bfe",  "bfi",  "cos",   "cvt",  "cvta", "div",  "dp2a",
                             "dp4a", "ex2", "fma", "lg2",  "lop3", "mad",   "max",  "min",  "mov",  "mul",
                             "neg",  "not", "or",  "prmt", "rcp",  "rsqrt", "selp", "set",  "setp", "shf",
                             "shl",  "shr", "sin", "sqrt", "sub",  "tanh",  "xor"},
                            name()) &&
         opcode.find(".cc") == std::string::npos;
}

std::vector<PtxInstruction> ptx_instructions(std::string_view text) {
  const std::string code = without_ptx_comments(text);
  std::vector<PtxInstruction> instructions;
  for (llvm::StringRef statement : llvm::split(code, ';')) {
    statement = from_opcode(statement);
    if (statement.empty() || statement.starts_with(".")) continue;
    const std::size_t end = statement.find_first_of(" \t\r\n[{(%$");
    instructions.push_back({statement.substr(0, end).str(), split_operands(statement.substr(end))});
  }
  return instructions;
}

std::vector<std::string> ptx_names(std::string_view operand) {
  std::vector<std::string> names;
  llvm::StringRef rest = operand;
  while (!(rest = rest.drop_until(is_in_ptx_name)).empty()) {
    // LLVM writes an inline operand that has a modifier as ${1:x}.
    const bool has_braces = rest.consume_front("${");
    const llvm::StringRef name = rest.take_while(is_in_ptx_name);
    rest = rest.drop_front(name.size());
    if (has_braces) {
      names.push_back("$" + name.str());
    } else if (!llvm::isDigit(name.front())) {
      names.push_back(name.str());
    }
  }
  return names;
}

std::string inline_operand_name(const llvm::InlineAsm& assembly, unsigned position) {
  unsigned number = 0;
  for (const llvm::InlineAsm::ConstraintInfo& constraint : assembly.ParseConstraints()) {
    if (constraint.hasArg() && position-- == 0) {
      if (llvm::isDigit(constraint.Codes.front().front())) return "$" + constraint.Codes.front();
      break;
    }
    ++number;
  }
  return "$" + std::to_string(number);
}

}  // namespace warptune
