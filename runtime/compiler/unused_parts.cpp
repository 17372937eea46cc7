// Stand-ins for parts of LLVM that Clang and lld refer to but that this program never runs. Linking the real
// ones would more than double its size. The build points the other targets' initialisers at the no-op.

#include <llvm/Plugins/PassPlugin.h>

extern "C" void warptune_unused_target() {}

llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder&) {}};
}
