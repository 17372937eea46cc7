#include "clang_run.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PreprocessorOptions.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <warptune/error.hpp>

#include "dialect.hpp"
#include "dialect/own_num_warps.hpp"
#include "precompiled.hpp"
#include "system/digest.hpp"

namespace warptune {
namespace {

class Printer : public clang::TextDiagnosticPrinter {
 public:
  using TextDiagnosticPrinter::TextDiagnosticPrinter;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    constexpr int most_errors_shown = 10;
    lacks_a_file |= diagnostic.getID() == clang::diag::err_pp_file_not_found;
    if (level >= clang::DiagnosticsEngine::Error) ++errors_;
    if (errors_ <= most_errors_shown) TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
  }

  bool lacks_a_file = false;

 private:
  int errors_ = 0;
};

/// Notes the paths that were looked for and do not exist.
class WatchedFiles : public llvm::vfs::ProxyFileSystem {
 public:
  using ProxyFileSystem::ProxyFileSystem;

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override {
    return noting(path, ProxyFileSystem::status(path));
  }
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    return noting(path, ProxyFileSystem::openFileForRead(path));
  }

  std::set<std::string> missing;

 private:
  template <class Result>
  Result noting(const llvm::Twine& path, Result result) {
    if (result.getError() == std::errc::no_such_file_or_directory) missing.insert(path.str());
    return result;
  }
};

/// The driver looks all over the disk for GCC and CUDA, so its answer is kept.
const clang::CompilerInvocation& invocation_for(const std::vector<std::string>& arguments,
                                                clang::DiagnosticOptions& style, Printer& printer,
                                                const std::string& diagnostics) {
  constexpr std::size_t most_kept = 32;
  static std::map<std::vector<std::string>, std::unique_ptr<clang::CompilerInvocation>> kept;
  if (const auto found = kept.find(arguments); found != kept.end()) return *found->second;
  // The program need not exist: its path tells where to find libstdc++.
  std::vector<const char*> command{"/usr/bin/clang++"};
  for (const std::string& argument : arguments) command.push_back(argument.c_str());
  clang::CreateInvocationOptions options;
  options.Diags =
      clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(), style, &printer, false);
  std::unique_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(command, options);
  if (!invocation || options.Diags->hasErrorOccurred()) throw CompileError(diagnostics);

  // The driver assumes a process that is about to exit, and that nothing reads the AST after codegen.
  invocation->getFrontendOpts().DisableFree = false;
  invocation->getCodeGenOpts().DisableFree = false;
  invocation->getCodeGenOpts().ClearASTBeforeBackend = false;
  invocation->getCodeGenOpts().DisableLLVMPasses = true;
  if (kept.size() == most_kept) kept.clear();
  return *(kept[arguments] = std::move(invocation));
}

}  // namespace

struct ClangRun::State {
  const CompileRequest* request;
  std::string text{};
  llvm::raw_string_ostream stream{text};
  clang::DiagnosticOptions style = [] {
    clang::DiagnosticOptions chosen;
    chosen.ShowPresumedLoc = true;
    chosen.ShowOptionNames = true;
    chosen.Warnings = {"no-unknown-cuda-version"};
    return chosen;
  }();
  Printer printer{stream, style};
  llvm::IntrusiveRefCntPtr<llvm::vfs::InMemoryFileSystem> memory =
      llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  llvm::IntrusiveRefCntPtr<WatchedFiles> disk =
      llvm::makeIntrusiveRefCnt<WatchedFiles>(llvm::vfs::getRealFileSystem());
  std::set<std::string> provided{};
  std::unique_ptr<clang::CompilerInstance> instance{};
};

ClangRun::ClangRun(const std::vector<std::string>& arguments, const CompileRequest& request)
    : state_(new State{.request = &request}) {
  State& state = *state_;
  state.instance = std::make_unique<clang::CompilerInstance>(std::make_shared<clang::CompilerInvocation>(
      invocation_for(arguments, state.style, state.printer, state.text)));
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(state.disk);
  files->pushOverlay(state.memory);
  state.instance->createVirtualFileSystem(files);
  state.instance->createDiagnostics(&state.printer, false);
  relax_errors(state.instance->getDiagnostics());
  // Without the macro, a header's `#if NUM_WARPS > 4` would silently be false.
  if (std::ranges::count(request.defines, displaced_num_warps, &Define::head) != 0) {
    state.instance->getDiagnosticOpts().UndefPrefixes = {"NUM_WARPS"};
    state.instance->getDiagnostics().setSeverity(clang::diag::warn_pp_undef_prefix,
                                                 clang::diag::Severity::Error, {});
  }
  state.instance->setVerboseOutputStream(llvm::nulls());

  // An assert must not make the code depend on where the files are.
  std::vector<std::string> roots = request.include_dirs;
  roots.insert(roots.end(),
               {request.cuda, request.resources, std::filesystem::path(request.path).parent_path()});
  for (const std::string& root : roots) {
    if (!root.empty())
      state.instance->getLangOpts().MacroPrefixMap[root.ends_with('/') ? root : root + "/"] = "";
  }
}

ClangRun::~ClangRun() = default;

void ClangRun::provide(const std::string& path, const std::string& text) {
  state_->provided.insert(path);
  instance().getPreprocessorOpts().addRemappedFile(
      path, llvm::MemoryBuffer::getMemBufferCopy(text, path).release());
}

void ClangRun::start_from(const Precompiled& header) {
  if (header.base) start_from(*header.base);
  if (header.bytes.empty()) return;
  const std::string path = header.base ? "/.warptune/includes.pch" : "/.warptune/prelude.pch";
  state_->memory->addFileNoOwn(path, 0, {header.bytes, path});
  clang::PreprocessorOptions& preprocessor = instance().getPreprocessorOpts();
  preprocessor.ImplicitPCHInclude = path;
  // Its files were compared by content; Clang would compare their times.
  preprocessor.DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::PCH;
  // The header has read what -include names.
  preprocessor.Includes.clear();
}

bool ClangRun::execute(clang::FrontendAction& action) {
  return instance().ExecuteAction(action) && !instance().getDiagnostics().hasErrorOccurred();
}

std::vector<Dependency> ClangRun::dependencies() const {
  std::vector<Dependency> files;
  if (!state_->instance->hasSourceManager()) return files;
  std::set<std::string> seen = state_->provided;
  const clang::SourceManager& sources = state_->instance->getSourceManager();
  const auto add = [&](const clang::SrcMgr::ContentCache& content) {
    const auto bytes = content.getBufferDataIfLoaded();
    if (!content.OrigEntry || !bytes || content.BufferOverridden) return;
    const std::string path = content.OrigEntry->getName().str();
    if (seen.insert(path).second)
      files.push_back({.path = std::filesystem::absolute(path), .digest = digest(*bytes)});
  };
  for (unsigned index = 0; index < sources.local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(index);
    if (entry.isFile()) add(entry.getFile().getContentCache());
  }
  // A file that #embed has read has no locations.
  for (const auto& [file, content] : llvm::make_range(sources.fileinfo_begin(), sources.fileinfo_end())) {
    if (is_users_path(file.getName().str(), *state_->request)) add(*content);
  }
  for (const std::string& path : state_->disk->missing) {
    if (!seen.contains(path) && is_users_path(path, *state_->request)) files.push_back({.path = path});
  }
  return files;
}

const std::string& ClangRun::diagnostics() const { return state_->text; }

bool ClangRun::lacks_a_file() const { return state_->printer.lacks_a_file; }

clang::CompilerInstance& ClangRun::instance() { return *state_->instance; }

bool is_users_path(const std::string& path, const CompileRequest& request) {
  const auto lies_in = [&](const std::string& folder) { return path.starts_with(folder); };
  if (!path.starts_with('/') || lies_in(request.cuda) || lies_in(request.resources + "/clang") ||
      lies_in(request.resources + "/prelude") || lies_in(request.resources + "/include/") ||
      lies_in(request.resources + "/system/") || lies_in("/.warptune"))
    return false;
  return std::ranges::any_of(request.include_dirs, lies_in) ||
         std::ranges::none_of(
             std::array{"/usr/include", "/usr/local/include", "/usr/bin/", "/usr/lib/", "/include"}, lies_in);
}

}  // namespace warptune
