#include "header_compiler.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/Preprocessor.h>

#include <algorithm>
#include <set>
#include <warptune/error.hpp>

#include "clang_run.hpp"
#include "command_line.hpp"
#include "dialect.hpp"
#include "dialect/own_num_warps.hpp"
#include "parse_hooks.hpp"
#include "system/descriptor.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

using NameSeen = std::function<void(llvm::StringRef name, clang::SourceLocation where, bool is_tested)>;

/// Tells of each identifier that the preprocessor meets, and whether a condition tests it.
class NameWatch : public clang::PPCallbacks {
 public:
  static void attach(clang::Preprocessor& preprocessor, const NameSeen& seen) {
    preprocessor.addPPCallbacks(std::make_unique<NameWatch>(seen));
    preprocessor.setPreprocessToken(true);
    preprocessor.setTokenWatcher([&preprocessor, seen](const clang::Token& token) {
      if (token.isAnnotation() || token.is(clang::tok::raw_identifier) ||
          token.getIdentifierInfo() == nullptr)
        return;
      seen(token.getIdentifierInfo()->getName(), token.getLocation(),
           preprocessor.isParsingIfOrElifDirective());
    });
  }
  explicit NameWatch(NameSeen seen) : seen_(std::move(seen)) {}

  using Location = clang::SourceLocation;
  using PPCallbacks::Elifdef;
  using PPCallbacks::Elifndef;
  void Ifdef(Location, const clang::Token& name, const clang::MacroDefinition&) override { tested(name); }
  void Ifndef(Location, const clang::Token& name, const clang::MacroDefinition&) override { tested(name); }
  void Elifdef(Location, const clang::Token& name, const clang::MacroDefinition&) override { tested(name); }
  void Elifndef(Location, const clang::Token& name, const clang::MacroDefinition&) override { tested(name); }
  void MacroExpands(const clang::Token& name, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    seen_(name.getIdentifierInfo()->getName(), name.getLocation(), false);
  }

 private:
  void tested(const clang::Token& name) const {
    seen_(name.getIdentifierInfo()->getName(), name.getLocation(), true);
  }

  NameSeen seen_;
};

/// Only preprocesses. Clang's own action for that would not load the precompiled prelude.
class WatchNames : public clang::SyntaxOnlyAction {
 public:
  explicit WatchNames(NameSeen seen) : seen_(std::move(seen)) {}

 protected:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    NameWatch::attach(preprocessor, seen_);
    preprocessor.IgnorePragmas();
    preprocessor.EnterMainSourceFile();
    preprocessor.LexTokensUntilEOF();
  }

 private:
  NameSeen seen_;
};

class WriteHeader : public clang::GeneratePCHAction {
 public:
  /// With `tested`, it collects the names that conditions test, in place of mending inline PTX.
  explicit WriteHeader(std::set<std::string, std::less<>>* tested) : tested_(tested) {}

 protected:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    if (tested_ != nullptr) {
      NameWatch::attach(compiler.getPreprocessor(),
                        [this](llvm::StringRef name, clang::SourceLocation, bool is_tested) {
                          if (is_tested) tested_->emplace(name);
                        });
    } else {
      watch_tokens(compiler.getPreprocessor());
    }
    return with_header_hooks(compiler, GeneratePCHAction::CreateASTConsumer(compiler, file));
  }

 private:
  std::set<std::string, std::less<>>* tested_;
};

/// Empty after an error.
std::string write_header(ClangRun& run, std::set<std::string, std::less<>>* tested) {
  const Descriptor output = Descriptor::in_memory();
  clang::FrontendOptions& options = run.instance().getFrontendOpts();
  options.OutputFile = output.path();
  options.UseTemporary = false;
  // Otherwise #pragma once would forget a header that was only touched.
  options.IncludeTimestamps = false;
  run.instance().getLangOpts().PCHInstantiateTemplates = true;
  WriteHeader action(tested);
  return run.execute(action) ? read_file(output.path()) : "";
}

/// The offsets at which a source can be cut in two: the ends of its leading #include lines, or of the
/// conditionals that hold them.
std::vector<std::size_t> cut_points(const std::string& source) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.LineComment = true;
  clang::Lexer lexer({}, language, source.data(), source.data(), source.data() + source.size());
  std::vector<std::size_t> points;
  int depth = 0;
  bool has_include = false;
  clang::Token token{};
  for (lexer.LexFromRawLexer(token); token.is(clang::tok::hash); lexer.LexFromRawLexer(token)) {
    lexer.setParsingPreprocessorDirective(true);
    lexer.LexFromRawLexer(token);
    const llvm::StringRef name = token.is(clang::tok::raw_identifier) ? token.getRawIdentifier() : "";
    // What follows would be numbered from the wrong line.
    if (name.empty() || name == "line") break;
    depth += static_cast<int>(name.starts_with("if")) - static_cast<int>(name == "endif");
    has_include |= name == "include";
    while (!token.isOneOf(clang::tok::eod, clang::tok::eof)) lexer.LexFromRawLexer(token);
    if (depth == 0 && std::exchange(has_include, false)) points.push_back(lexer.getCurrentBufferOffset());
  }
  return points;
}

std::size_t offset_in_main_file(const clang::SourceManager& sources, clang::SourceLocation where) {
  where = sources.getExpansionLoc(where);
  while (where.isValid() && sources.getFileID(where) != sources.getMainFileID())
    where = sources.getExpansionLoc(sources.getIncludeLoc(sources.getFileID(where)));
  return where.isValid() ? sources.getFileOffset(where) : SIZE_MAX;
}

/// Beside the source, so that quoted includes are found alike.
std::string includes_path(const CompileRequest& request) { return request.path + ".includes"; }

/// Sets `covered`, and the dependencies that it rests on. False if a header is missing. A user's header is
/// affected by a define whose name it holds. CUDA's and the system's only if they test it: they use everyday
/// names for their own ends.
bool find_cut(const CompileRequest& request, const Precompiled& prelude, const std::string& directives,
              Precompiled& header) {
  ClangRun run(source_arguments(request, includes_path(request)), request);
  run.start_from(prelude);
  run.provide(includes_path(request), directives);
  llvm::StringSet<> defined;
  for (const Define& define : request.defines) defined.insert(define.name());
  const bool has_warps = defined.contains("NUM_WARPS") || defined.contains(displaced_num_warps);
  std::size_t first_affected = directives.size();
  WatchNames action([&](llvm::StringRef name, clang::SourceLocation where, bool is_tested) {
    // A header that uses the tile library depends on NUM_WARPS without naming it.
    if (name == "warptune" ? !has_warps : !defined.contains(name)) return;
    const clang::SourceManager& sources = run.instance().getSourceManager();
    const clang::SourceLocation spelled = sources.getSpellingLoc(where);
    const bool is_library =
        sources.isInSystemHeader(spelled) && !is_users_path(sources.getFilename(spelled).str(), request);
    if (is_tested || !is_library)
      first_affected = std::min(first_affected, offset_in_main_file(sources, where));
  });
  static_cast<void>(run.execute(action));
  if (run.lacks_a_file()) return false;
  header.dependencies = run.dependencies();
  for (const std::size_t point : cut_points(directives)) {
    if (point <= first_affected) header.covered = point;
  }
  return true;
}

}  // namespace

std::string leading_directives(const std::string& source) {
  const std::vector<std::size_t> points = cut_points(source);
  return source.substr(0, points.empty() ? 0 : points.back());
}

Precompiled compile_prelude(const CompileRequest& request, const std::string& text) {
  const std::string path = "/.warptune/prelude";
  std::vector<std::string> arguments = cuda_arguments(request);
  arguments.push_back(path);
  ClangRun run(arguments, request);
  run.provide(path, text);
  std::set<std::string, std::less<>> tested;
  Precompiled header;
  header.bytes = write_header(run, &tested);
  if (header.bytes.empty()) {
    const char* cause = run.lacks_a_file()
                            ? " lack a file; if it is one of the C++ standard library's, install g++:\n"
                            : " do not compile with these flags:\n";
    throw Error("CUDA's headers in " + request.cuda + cause + run.diagnostics());
  }
  header.dependencies = run.dependencies();
  header.tested.assign(tested.begin(), tested.end());
  return header;
}

std::optional<Precompiled> compile_includes(const CompileRequest& request, const Precompiled& prelude,
                                            const std::string& directives) {
  Precompiled header;
  if (!find_cut(request, prelude, directives, header)) return std::nullopt;
  if (header.covered == 0) return header;
  ClangRun run(source_arguments(request, includes_path(request)), request);
  run.start_from(prelude);
  run.provide(includes_path(request), directives.substr(0, header.covered));
  header.bytes = write_header(run, nullptr);
  if (header.bytes.empty()) return std::nullopt;
  // If a header changed between the two runs, it is listed twice, and so is never current.
  const std::vector<Dependency> read = run.dependencies();
  for (const Dependency& each : read) {
    const auto same = [&](const Dependency& other) {
      return other.path == each.path && other.digest == each.digest;
    };
    if (std::ranges::none_of(header.dependencies, same)) header.dependencies.push_back(each);
  }
  header.log = run.diagnostics();
  const std::string name = includes_path(request);
  for (std::size_t at = header.log.find(name); at != std::string::npos; at = header.log.find(name, at))
    header.log.replace(at, name.size(), request.path);
  return header;
}

}  // namespace warptune
