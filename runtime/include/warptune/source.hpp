#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <warptune/config.hpp>
#include <warptune/export.hpp>

namespace warptune {

struct ExternalCompiler;

/// What a kernel is made from: CUDA C++, or ready-made PTX or a cubin, told apart by their content.
class WARPTUNE_API Source {
 public:
  Source() = default;
  /// `path` names the source in diagnostics, and its folder is searched for quoted includes.
  Source(std::string text, const std::filesystem::path& path = {});
  Source(const char* text) : Source(std::string(text)) {}
  Source(std::string_view text) : Source(std::string(text)) {}

  /// Source written anew for each configuration. The function may run on several threads at once.
  template <ConfigCallback F>
  Source(F generate)
      : generate_([generate = std::move(generate)](const Config& config) -> std::string {
          return detail::call_with_config(generate, config);
        }) {}

  /// It counts as generated.
  Source(ExternalCompiler compiler);

  /// Null for any other source.
  [[nodiscard]] const ExternalCompiler* external() const { return external_.get(); }
  [[nodiscard]] std::string text(const Config& config = {}) const {
    return generate_ ? generate_(config) : text_;
  }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_generated() const { return static_cast<bool>(generate_); }
  [[nodiscard]] bool empty() const { return !generate_ && text_.empty() && path_.empty(); }

 private:
  std::string text_;
  std::filesystem::path path_;
  std::function<std::string(const Config&)> generate_;
  std::shared_ptr<const ExternalCompiler> external_;
};

/// Reads a .cu, .ptx or .cubin file.
WARPTUNE_API Source read(const std::filesystem::path& path);

}  // namespace warptune
