#include "dialect/inline_ptx.hpp"

#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

#include "dialect/wrap.hpp"

namespace warptune {
namespace {

/// Doubles each '%' that starts no operand. nvcc has no operand modifiers but "%n0", which is left alone.
std::string escape_registers(llvm::StringRef text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    escaped += text[at];
    if (text[at] != '%' || at + 2 >= text.size()) continue;
    const char next = text[at + 1];
    if (next == '%') {
      escaped += text[++at];
    } else if (!llvm::isDigit(text[next == 'n' ? at + 2 : at + 1]) &&
               !llvm::StringRef("[={|}").contains(next)) {
      escaped += '%';
    }
  }
  return escaped;
}

/// Puts `to` in place of each `from` that is followed by the number of an operand that does not exist.
std::string mark_missing_operands(llvm::StringRef text, unsigned operands, char from, char to) {
  std::string marked = text.str();
  for (std::size_t at = 0; at < text.size(); ++at) {
    llvm::StringRef rest = text.substr(at + 1);
    if (text[at] == '%' && rest.starts_with("%")) {
      ++at;
    } else if (unsigned number = 0;
               text[at] == from && !rest.consumeInteger(10, number) && number >= operands) {
      marked[at] = to;
    }
  }
  return marked;
}

}  // namespace

void AsmMender::operator()(clang::Token& token) {
  const bool follows_operand = std::exchange(after_parenthesis_, token.is(clang::tok::r_paren));
  if (token.is(clang::tok::kw_asm)) {
    in_asm_ = in_template_ = true;
    depth_ = 0;
  }
  if (!in_asm_) return;
  if (token.is(clang::tok::l_paren)) ++depth_;
  if (token.is(clang::tok::r_paren) && --depth_ <= 0) in_asm_ = false;
  if (token.isOneOf(clang::tok::colon, clang::tok::coloncolon)) in_template_ = false;
  if (token.isNot(clang::tok::string_literal) || depth_ != 1) return;
  if (in_template_) escape(token);
  if (!in_template_ && follows_operand) put_comma_before(token);
}

void AsmMender::escape(clang::Token& token) const {
  const std::string text = preprocessor_->getSpelling(token);
  const std::string escaped = escape_registers(text);
  if (escaped != text) preprocessor_->CreateString(escaped, token, token.getLocation(), token.getLocation());
}

void AsmMender::put_comma_before(clang::Token& token) const {
  const clang::Token constraint = token;
  preprocessor_->EnterToken(constraint, true);
  token.startToken();
  token.setKind(clang::tok::comma);
  token.setLocation(constraint.getLocation());
}

// nvcc counts the operands only of a statement that is instantiated, and not of one that `if constexpr`
// discards. So in a template, a missing operand is hidden from Clang until then. The text keeps its length,
// by which Clang finds its bytes in the source.
WARPTUNE_WRAP(WARPTUNE_BUILD_ASM, clang::StmtResult, build_asm, clang::Sema& sema,
              clang::SourceLocation start, bool is_simple, bool is_volatile, unsigned outputs,
              unsigned inputs, clang::IdentifierInfo** names, clang::MultiExprArg constraints,
              clang::MultiExprArg operands, clang::Expr* text, clang::MultiExprArg clobbers, unsigned labels,
              clang::SourceLocation end) {
  const auto* literal = llvm::dyn_cast<clang::StringLiteral>(text);
  if (literal != nullptr && literal->isOrdinary() && !is_simple && sema.getLangOpts().CUDAIsDevice) {
    constexpr char hidden = '`';
    const unsigned count = outputs + inputs + labels;
    const std::string marked = sema.CurContext->isDependentContext()
                                   ? mark_missing_operands(literal->getString(), count, '%', hidden)
                                   : mark_missing_operands(literal->getString(), count, hidden, '%');
    if (marked != literal->getString()) {
      text = clang::StringLiteral::Create(sema.Context, marked, literal->getKind(), false, literal->getType(),
                                          {literal->tokloc_begin(), literal->tokloc_end()});
    }
  }
  return build_asm(sema, start, is_simple, is_volatile, outputs, inputs, names, constraints, operands, text,
                   clobbers, labels, end);
}

}  // namespace warptune
