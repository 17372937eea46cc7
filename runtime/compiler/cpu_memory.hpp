#pragma once

namespace llvm {
class Module;
}

namespace warptune {

/// Makes an integer that becomes a pointer to shared memory count by its low 32 bits, which is all that
/// kernels keep of __cvta_generic_to_shared.
void widen_shared_addresses(llvm::Module& module);

/// Calls the host library before each volatile or atomic read, with which a loop may be waiting for another
/// thread. Now and then, that call lets the other threads run.
void count_polls(llvm::Module& module);

}  // namespace warptune
