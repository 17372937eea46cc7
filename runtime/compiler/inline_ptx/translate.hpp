#pragma once

namespace llvm {
class Module;
}

namespace warptune {

/// Replaces all inline PTX with IR for the CPU device. An instruction that has no translation becomes a mark,
/// which the optimiser removes if the kernel cannot reach it.
void translate_inline_ptx(llvm::Module& module);

/// Throws an error that names the first instruction whose mark is left.
void refuse_untranslated_ptx(const llvm::Module& module);

}  // namespace warptune
