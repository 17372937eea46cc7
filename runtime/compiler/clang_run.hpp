#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compile/protocol.hpp"

namespace clang {
class CompilerInstance;
class FrontendAction;
}  // namespace clang

namespace warptune {

struct Precompiled;

/// One run of Clang's front end, with its diagnostics kept as text.
class ClangRun {
 public:
  /// The last argument is the main file.
  ClangRun(const std::vector<std::string>& arguments, const CompileRequest& request);
  ~ClangRun();

  /// A file that is not on disk, or is there with another text.
  void provide(const std::string& path, const std::string& text);
  /// Starts from where `header` ends. It must outlive the run.
  void start_from(const Precompiled& header);
  /// False if there were errors.
  bool execute(clang::FrontendAction& action);

  /// What it read, as the bytes were then, and where a new file would have been read instead.
  [[nodiscard]] std::vector<Dependency> dependencies() const;
  [[nodiscard]] const std::string& diagnostics() const;
  /// An include was not found, which creating a file can mend.
  [[nodiscard]] bool lacks_a_file() const;
  clang::CompilerInstance& instance();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether a new file at this path could be the user's. The toolkit's and the system's folders are searched
/// in vain thousands of times, and what appears there comes with changes to files that were read.
bool is_users_path(const std::string& path, const CompileRequest& request);

}  // namespace warptune
