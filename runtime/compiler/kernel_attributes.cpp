#include "kernel_attributes.hpp"

#include <clang/AST/Attr.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/Module.h>

#include "register_limit.hpp"

namespace warptune {

void set_kernel_attributes(clang::CodeGenerator& generator, const CompileRequest& request) {
  llvm::Module* module = generator.GetModule();
  if (module == nullptr || request.target().is_host()) return;
  for (llvm::Function& kernel : *module) {
    if (kernel.isDeclaration() || kernel.getCallingConv() != llvm::CallingConv::PTX_Kernel) continue;
    const clang::Decl* declared = generator.GetDeclForMangledName(kernel.getName());
    const auto value_of = [&](const clang::Expr* expression) -> std::int64_t {
      if (expression == nullptr || expression->isValueDependent()) return 1;
      const auto value = expression->getIntegerConstantExpr(declared->getASTContext());
      return value ? value->getExtValue() : 1;
    };
    if (const auto* cluster = declared->getAttr<clang::CUDAClusterDimsAttr>()) {
      kernel.addFnAttr("nvvm.cluster_dim", std::to_string(value_of(cluster->getX())) + "," +
                                               std::to_string(value_of(cluster->getY())) + "," +
                                               std::to_string(value_of(cluster->getZ())));
    }
    int registers = 0;
    for (const auto* annotation : declared->specific_attrs<clang::AnnotateAttr>()) {
      if (annotation->getAnnotation() == "warptune.maxnreg")
        registers = static_cast<int>(value_of(*annotation->args_begin()));
    }
    const RegisterLimit limit = register_limit(request, registers, kernel.hasFnAttribute("nvvm.maxntid"));
    if (limit.registers != 0) kernel.addFnAttr("nvvm.maxnreg", std::to_string(limit.registers));
    if (limit.threads != 0) kernel.addFnAttr("nvvm.maxntid", std::to_string(limit.threads));
  }
}

}  // namespace warptune
