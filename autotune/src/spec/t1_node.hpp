#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>
#include <warptune/expression.hpp>

namespace warptune {

/// A part of a T1 file that knows its place, so that each reading of it can fail with a useful message.
class T1Node {
 public:
  static T1Node load(const std::filesystem::path& path);

  /// False for a field that is left out or null. Such a node has no members and no elements.
  explicit operator bool() const;
  [[nodiscard]] bool is_text() const;
  T1Node operator[](const std::string& name) const;
  /// A lone value counts as a list of one.
  [[nodiscard]] std::vector<T1Node> elements() const;

  [[nodiscard]] Value value() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string text_or(const std::string& fallback) const { return *this ? text() : fallback; }
  [[nodiscard]] Expression expression() const { return expression(value().to_string()); }
  /// One that was derived from this node.
  [[nodiscard]] Expression expression(const std::string& formula) const;

  /// Such as "gemm.json: KernelSpecification.Arguments[2].Size".
  [[nodiscard]] std::string origin() const { return path_.empty() ? file_ : file_ + ": " + path_; }
  [[noreturn]] void fail(const std::string& problem) const;
  void warn(const std::string& problem) const;

 private:
  [[nodiscard]] T1Node child(const nlohmann::json* element, const std::string& step) const;

  /// Keeps the whole document alive.
  std::shared_ptr<const nlohmann::json> json_;
  std::string file_;
  std::string path_;
};

}  // namespace warptune
