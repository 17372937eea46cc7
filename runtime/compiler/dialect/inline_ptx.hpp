#pragma once

namespace clang {
class Preprocessor;
class Token;
}  // namespace clang

namespace warptune {

/// Lets inline PTX name a register with a single '%', as in "mov.u32 %0, %laneid;", and leave out the
/// commas between operands.
class AsmMender {
 public:
  explicit AsmMender(clang::Preprocessor& preprocessor) : preprocessor_(&preprocessor) {}

  void operator()(clang::Token& token);

 private:
  void escape(clang::Token& token) const;
  void put_comma_before(clang::Token& token) const;

  clang::Preprocessor* preprocessor_;
  bool in_asm_ = false;
  bool in_template_ = false;
  bool after_parenthesis_ = false;
  int depth_ = 0;
};

}  // namespace warptune
