#pragma once

namespace clang {
class Preprocessor;
}

namespace warptune {

/// Lets inline PTX name a register with a single '%', as in "mov.u32 %0, %laneid;", and leave out the
/// commas between operands.
void accept_nvcc_asm(clang::Preprocessor& preprocessor);

}  // namespace warptune
