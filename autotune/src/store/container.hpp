#pragma once

// Bundles and captures are the line "warptune-<kind> <version> <hash>", and then parts that together have
// this hash. Each part follows its length, in 8 little-endian bytes. The first is MessagePack, and refers to
// the others by number, so that a reader decodes only what it needs.

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/function_ref.hpp>

namespace warptune {

struct ContainerFormat {
  std::string_view kind;
  /// The newest that this release reads.
  int version;
  std::size_t largest;

  [[nodiscard]] bool matches(std::string_view bytes) const;
};

class ContainerWriter {
 public:
  /// Returns the part's number. Equal parts are stored once.
  std::size_t add(std::string_view bytes);
  std::size_t add_packed(const nlohmann::json& value);
  [[nodiscard]] std::string finish(const ContainerFormat& format, const nlohmann::json& root,
                                   int version) const;

 private:
  std::string parts_;
  /// By hash.
  std::map<std::string, std::size_t> numbers_;
};

class Container {
 public:
  /// Throws a FileError that starts with `origin`. `is_checked` spares the hash of bytes that were opened
  /// before.
  Container(std::shared_ptr<const std::string> bytes, const ContainerFormat& format, std::string origin,
            bool is_checked = false);

  [[nodiscard]] std::string_view part(std::size_t number) const;
  /// Hands `use` a part's MessagePack, and names the file in any error that comes of it.
  void unpack(std::size_t number, FunctionRef<void(const nlohmann::json&)> use) const;
  [[nodiscard]] const std::string& origin() const { return origin_; }

 private:
  std::shared_ptr<const std::string> bytes_;
  std::string_view kind_;
  std::string origin_;
  std::vector<std::string_view> parts_;
};

}  // namespace warptune
