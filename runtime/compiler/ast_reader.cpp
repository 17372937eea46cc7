#include "ast_reader.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Sema/Sema.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "device/launcher_abi.hpp"
#include "kernel_name.hpp"
#include "system/suggest.hpp"

namespace warptune {
namespace {

using llvm::dyn_cast;

// Types

dtype scalar_type(const clang::ASTContext& ast, clang::QualType type) {
  if (type->isBooleanType()) return dtype::boolean;
  if (type->isIntegralOrEnumerationType()) {
    const bool is_signed = type->isSignedIntegerOrEnumerationType();
    switch (ast.getTypeSize(type)) {
      case 8: return is_signed ? dtype::i8 : dtype::u8;
      case 16: return is_signed ? dtype::i16 : dtype::u16;
      case 32: return is_signed ? dtype::i32 : dtype::u32;
      case 64: return is_signed ? dtype::i64 : dtype::u64;
      default: return dtype::opaque;
    }
  }
  if (type->isBFloat16Type()) return dtype::bf16;
  if (type->isFloat16Type() || type->isHalfType()) return dtype::f16;
  if (type->isRealFloatingType()) return ast.getTypeSize(type) == 32 ? dtype::f32 : dtype::f64;
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (record == nullptr || !record->getName().starts_with("__")) return dtype::opaque;
  const dtype named = parse_dtype(record->getName()).value_or(dtype::opaque);
  return is_packed(named) ? dtype::opaque : named;
}

/// The one scalar type that `type` is made of, if there is one.
dtype element_type(const clang::ASTContext& ast, clang::QualType type) {
  type = ast.getBaseElementType(type);
  if (type->isIncompleteType()) return dtype::opaque;
  if (const auto* vector = type->getAs<clang::VectorType>()) type = vector->getElementType();
  if (const dtype scalar = scalar_type(ast, type); scalar != dtype::opaque) return scalar;
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || record->getNumBases() != 0 || record->field_empty()) return dtype::opaque;
  const dtype first = element_type(ast, record->field_begin()->getType());
  const bool uniform = std::ranges::all_of(record->fields(), [&](const clang::FieldDecl* field) {
    return !field->isBitField() && element_type(ast, field->getType()) == first;
  });
  return uniform ? first : dtype::opaque;
}

Parameter describe(const clang::ASTContext& ast, std::string name, clang::QualType type);

/// The fields of bases and of anonymous members count as the record's own, as they do in source.
void add_fields(const clang::ASTContext& ast, const clang::CXXRecordDecl& record, std::size_t offset,
                std::vector<Parameter>& fields) {
  const clang::ASTRecordLayout& layout = ast.getASTRecordLayout(&record);
  for (const clang::CXXBaseSpecifier& base : record.bases()) {
    if (base.isVirtual()) continue;
    const clang::CXXRecordDecl* parent = base.getType()->getAsCXXRecordDecl();
    add_fields(ast, *parent, offset + layout.getBaseClassOffset(parent).getQuantity(), fields);
  }
  for (const clang::FieldDecl* field : record.fields()) {
    if (field->isBitField() || field->getType()->isIncompleteType()) continue;
    const std::size_t field_offset = offset + (layout.getFieldOffset(field->getFieldIndex()) / 8);
    if (field->isAnonymousStructOrUnion()) {
      add_fields(ast, *field->getType()->getAsCXXRecordDecl(), field_offset, fields);
    } else {
      fields.push_back(describe(ast, field->getNameAsString(), field->getType()));
      fields.back().offset = field_offset;
    }
  }
}

/// `seen` ends the walk through structs that point to their own kind.
bool holds_writable_pointer(const clang::ASTContext& ast, clang::QualType type,
                            std::vector<const void*>& seen) {
  type = ast.getBaseElementType(type);
  if (type->isPointerType()) {
    const clang::QualType target = type->getPointeeType();
    return !target->isFunctionType() &&
           (!target.isConstant(ast) || holds_writable_pointer(ast, target, seen));
  }
  const clang::CXXRecordDecl* record = type->isIncompleteType() ? nullptr : type->getAsCXXRecordDecl();
  if (record == nullptr || std::ranges::count(seen, record) != 0) return false;
  seen.push_back(record);
  const auto holds = [&](clang::QualType part) { return holds_writable_pointer(ast, part, seen); };
  return std::ranges::any_of(record->fields(), [&](const auto* field) { return holds(field->getType()); }) ||
         std::ranges::any_of(record->bases(), [&](const auto& base) { return holds(base.getType()); });
}

void describe_target(const clang::ASTContext& ast, clang::QualType target, Parameter& pointer) {
  pointer.target_is_const = target.isConstant(ast) || target->isFunctionType();
  if (target->isIncompleteType() || target->isFunctionType()) return;
  std::vector<const void*> seen;
  pointer.target_leads_on = holds_writable_pointer(ast, target, seen);
  pointer.scalar = element_type(ast, target);
  pointer.target_size = ast.getTypeSizeInChars(target).getQuantity();
  pointer.target_alignment = ast.getTypeAlignInChars(target).getQuantity();
}

Parameter describe(const clang::ASTContext& ast, std::string name, clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (type->isIncompleteType() || (record != nullptr && record->getDefinition()->isInvalidDecl())) {
    throw CompileError("the type of '" + name + "' is incomplete");
  }
  if (type->isReferenceType()) throw CompileError("'" + name + "' is a reference; declare it as a pointer");
  Parameter result;
  result.name = std::move(name);
  result.type = type.getCanonicalType().getUnqualifiedType().getAsString(ast.getPrintingPolicy());
  result.size = ast.getTypeSizeInChars(type).getQuantity();
  result.alignment = ast.getTypeAlignInChars(type).getQuantity();
  result.scalar = scalar_type(ast, type);
  if (result.scalar != dtype::opaque) {
    result.kind = Parameter::Kind::scalar;
  } else if (type->isPointerType()) {
    result.kind = Parameter::Kind::pointer;
    describe_target(ast, type->getPointeeType(), result);
  } else if (const clang::ConstantArrayType* array = ast.getAsConstantArrayType(type)) {
    result.kind = Parameter::Kind::array;
    result.scalar = element_type(ast, type);
    result.fields.push_back(describe(ast, "", array->getElementType()));
  } else if (record != nullptr && record->getName() == "CUtensorMap_st") {
    result.kind = Parameter::Kind::tensor_map;
    result.type = "CUtensorMap";
  } else if (record != nullptr && record->getQualifiedNameAsString() == "warptune::tile::BoxMap") {
    const auto& arguments = llvm::cast<clang::ClassTemplateSpecializationDecl>(record)->getTemplateArgs();
    result.kind = Parameter::Kind::tensor_map;
    result.type = "CUtensorMap";
    result.scalar = scalar_type(ast, arguments[0].getAsType());
    result.box_rows = static_cast<int>(arguments[1].getAsIntegral().getExtValue());
    result.swizzle_bytes = static_cast<int>(arguments[2].getAsIntegral().getExtValue());
  } else if (record != nullptr) {
    result.kind = Parameter::Kind::record;
    result.scalar = element_type(ast, type);
    add_fields(ast, *record->getDefinition(), 0, result.fields);
  }
  return result;
}

// Declarations

std::string qualified_name(const clang::NamedDecl& declaration) {
  clang::PrintingPolicy policy = declaration.getASTContext().getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  std::string name;
  llvm::raw_string_ostream stream(name);
  declaration.getNameForDiagnostic(stream, policy, true);
  return name;
}

std::string parameter_types(const clang::FunctionDecl& function) {
  std::string list;
  for (const clang::ParmVarDecl* each : function.parameters())
    list += (list.empty() ? "" : ", ") +
            each->getType().getAsString(function.getASTContext().getPrintingPolicy());
  return "(" + list + ")";
}

struct Declarations {
  std::vector<const clang::FunctionDecl*> kernels;
  std::vector<const clang::VarDecl*> variables;
  const clang::FunctionDecl* instantiated = nullptr;
};

bool is_settable(const clang::VarDecl& variable) {
  return (variable.hasAttr<clang::CUDAConstantAttr>() || variable.hasAttr<clang::CUDADeviceAttr>()) &&
         !variable.hasAttr<clang::CUDASharedAttr>() &&
         !variable.getType().isConstant(variable.getASTContext()) && !variable.isInvalidDecl() &&
         !variable.isTemplated() && variable.isThisDeclarationADefinition() == clang::VarDecl::Definition;
}

const clang::FunctionDecl* function_addressed_by(const clang::VarDecl& variable) {
  const clang::APValue* value =
      variable.hasInit() && !variable.getInit()->isValueDependent() ? variable.evaluateValue() : nullptr;
  if (value == nullptr || !value->isLValue()) return nullptr;
  return llvm::dyn_cast_or_null<clang::FunctionDecl>(
      value->getLValueBase().dyn_cast<const clang::ValueDecl*>());
}

void collect(const clang::DeclContext& scope, std::vector<clang::Decl*>& found) {
  // Loading the prelude's declarations only to skip them would take longer than the compile.
  for (clang::Decl* declaration : scope.noload_decls()) {
    if (declaration->isFromASTFile() ||
        declaration->getASTContext().getSourceManager().isInSystemHeader(declaration->getLocation()))
      continue;
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
      collect(*llvm::cast<clang::DeclContext>(declaration), found);
    } else if (auto* variable = dyn_cast<clang::VarDecl>(declaration)) {
      if (is_settable(*variable) || variable->getNameAsString() == instantiation_variable)
        found.push_back(variable);
    } else if (clang::FunctionDecl* function = declaration->getAsFunction()) {
      if (function->hasAttr<clang::CUDAGlobalAttr>() && function->isFirstDecl()) found.push_back(function);
    }
  }
}

Declarations find_declarations(clang::Sema& sema) {
  std::vector<clang::Decl*> all;
  std::ranges::copy_if(sema.DeclsToCheckForDeferredDiags, std::back_inserter(all),
                       [](const clang::Decl* each) { return each->isFromASTFile(); });
  collect(*sema.getASTContext().getTranslationUnitDecl(), all);
  Declarations found;
  for (const clang::Decl* declaration : all) {
    if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) {
      if (variable->getNameAsString() == instantiation_variable)
        found.instantiated = function_addressed_by(*variable);
      if (is_settable(*variable)) found.variables.push_back(variable);
    } else if (declaration->hasAttr<clang::CUDAGlobalAttr>() &&
               !declaration->getAsFunction()->isTemplateInstantiation()) {
      found.kernels.push_back(declaration->getAsFunction());
    }
  }
  return found;
}

const clang::FunctionDecl& choose_kernel(const Declarations& found, const std::string& name) {
  if (needs_resolving(name)) {
    if (found.instantiated != nullptr && found.instantiated->hasAttr<clang::CUDAGlobalAttr>())
      return *found.instantiated;
    throw CompileError("'" + name + "' is not a __global__ function");
  }
  if (found.kernels.empty()) throw CompileError("there is no __global__ function");
  const auto names = names_of(found.kernels, [](const auto* kernel) { return qualified_name(*kernel); });
  const std::string wanted = name.starts_with("::") ? name.substr(2) : name;
  const bool has_exact = std::ranges::count(names, wanted) != 0;
  std::vector<const clang::FunctionDecl*> matches;
  std::string listed;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (!name.empty() && names[index] != wanted && (has_exact || !names[index].ends_with("::" + name)))
      continue;
    matches.push_back(found.kernels[index]);
    listed += (listed.empty() ? "" : ", ") + names[index];
    if (std::ranges::count(names, names[index]) > 1) listed += parameter_types(*matches.back());
  }
  if (matches.empty()) throw CompileError("no kernel is named '" + name + "'" + suggest(name, names));
  if (matches.size() > 1) {
    throw CompileError(name.empty() ? "there are several kernels, so name one of: " + listed
                                    : "'" + name + "' could mean any of: " + listed);
  }
  if (matches[0]->isTemplated()) {
    throw CompileError(listed + " is a template, so name it with its arguments: " + listed + "<...>");
  }
  const clang::FunctionDecl* definition = matches[0]->getDefinition();
  return definition != nullptr ? *definition : *matches[0];
}

const clang::FunctionDecl& choose_launcher(const Declarations& found, const std::string& name) {
  if (found.instantiated == nullptr) throw CompileError("'" + name + "' is not a function");
  if (found.instantiated->hasAttr<clang::CUDAGlobalAttr>())
    throw CompileError("'" + name + "' is a kernel, so give it as the name; a launcher is a host function");
  const clang::FunctionDecl* definition = found.instantiated->getDefinition();
  if (definition != nullptr) return *definition;
  if (!found.instantiated->isTemplateInstantiation())
    throw CompileError(name + " is declared, but has no body");
  return *found.instantiated;
}

/// As prelude/launcher.cuh tells them.
bool is_tensor(clang::QualType type) {
  if (type->isPointerType()) {
    const clang::RecordDecl* target = type->getPointeeType()->getAsRecordDecl();
    const auto has = [&](llvm::StringRef name) {
      return std::ranges::any_of(target->fields(),
                                 [&](const auto* field) { return field->getName() == name; });
    };
    return target != nullptr && has("byte_offset") && has("ndim");
  }
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (const auto* wrapper = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(record);
      wrapper != nullptr && wrapper->getName().equals_insensitive("optional"))
    record = wrapper->getTemplateArgs()[0].getAsType()->getAsRecordDecl();
  return record != nullptr && record->getQualifiedNameAsString() == "tvm::ffi::TensorView";
}

bool is_stream(clang::QualType type) {
  const clang::RecordDecl* target =
      type->isPointerType() ? type->getPointeeType()->getAsRecordDecl() : nullptr;
  return target != nullptr && target->getName() == "CUstream_st";
}

Parameter describe_for_launcher(const clang::ASTContext& ast, std::string name, clang::QualType type) {
  if (!is_tensor(type)) return describe(ast, std::move(name), type);
  return {.name = std::move(name),
          .type = type.getUnqualifiedType().getAsString(ast.getPrintingPolicy()),
          .kind = Parameter::Kind::pointer,
          .size = sizeof(launcher::PackedTensor),
          .alignment = alignof(launcher::PackedTensor),
          .is_tensor = true};
}

Signature read_signature(const clang::FunctionDecl& kernel) {
  const bool is_launcher = !kernel.hasAttr<clang::CUDAGlobalAttr>();
  Signature signature;
  signature.name = qualified_name(kernel);
  if (kernel.isInvalidDecl()) throw CompileError("the declaration of " + signature.name + " has errors");
  for (const clang::ParmVarDecl* declared : kernel.parameters()) {
    const clang::QualType type =
        is_launcher ? declared->getType().getNonReferenceType() : declared->getType();
    if (is_launcher && is_stream(type)) continue;
    std::string name = declared->getNameAsString();
    // The members of an expanded parameter pack all have the pack's name.
    if (name.empty() || std::ranges::count(signature.parameters, name, &Parameter::name) != 0) {
      name = "arg" + std::to_string(signature.parameters.size());
    }
    Parameter parameter =
        (is_launcher ? describe_for_launcher : describe)(kernel.getASTContext(), std::move(name), type);
    parameter.offset = llvm::alignTo(signature.size, parameter.alignment);
    signature.size = parameter.offset + parameter.size;
    signature.parameters.push_back(std::move(parameter));
  }
  return signature;
}

}  // namespace

std::string instantiation_of(const std::string& name) {
  if (!needs_resolving(name)) return {};
  return std::string("\n\n#line 1 \"kernel name\"\nauto* ") + instantiation_variable + " = " +
         address_of(name) + ";\n";
}

std::vector<clang::Decl*> kernels_and_variables(const clang::ASTContext& ast) {
  std::vector<clang::Decl*> found;
  collect(*ast.getTranslationUnitDecl(), found);
  return found;
}

KernelFacts read_kernel(clang::Sema& sema, clang::CodeGenerator& symbols, const CompileRequest& request) {
  const clang::ASTContext& ast = sema.getASTContext();
  const Declarations found = find_declarations(sema);
  const clang::FunctionDecl& kernel =
      (request.is_launcher ? choose_launcher : choose_kernel)(found, request.name);
  KernelFacts facts;
  facts.signature = read_signature(kernel);
  // After errors, another compiler may still take the source, and it tells the symbols itself.
  const bool is_whole = !ast.getDiagnostics().hasErrorOccurred();
  if (is_whole && !request.is_launcher)
    facts.symbol = symbols.GetMangledName(clang::GlobalDecl(&kernel, clang::KernelReferenceKind::Kernel));
  for (const clang::VarDecl* variable : found.variables) {
    facts.variables.push_back(
        {.declaration = describe(ast, qualified_name(*variable), variable->getType()),
         .symbol = is_whole ? symbols.GetMangledName(clang::GlobalDecl(variable)).str() : "",
         .kernel_may_write = !variable->hasAttr<clang::CUDAConstantAttr>()});
  }
  return facts;
}

}  // namespace warptune
