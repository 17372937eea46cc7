#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>
#include <warptune/argument_spec.hpp>
#include <warptune/export.hpp>
#include <warptune/table.hpp>

namespace warptune {

class Kernel;
struct Spec;

struct BundleOptions {
  /// Above 0, only a few configurations are kept, such that no key loses more than this share of its speed.
  double max_loss = 0;
  /// Further architectures to compile for, such as "sm_80". With no winners there, their calls are misses.
  std::vector<std::string> archs{};
  /// A spec's, so that the command line can run the bundle.
  std::map<std::string, ArgumentSpec> arguments{};
  std::vector<Config> shapes{};
  /// Further configurations to hold for each architecture, each with its specialised values.
  std::vector<Config> configs{};
};

/// Kernels' winners with their binaries, as one file. `Kernel::load` runs it with the library and the driver
/// alone: no compiler, toolkit or source. It is code, so trust it as you would a shared library.
class WARPTUNE_API Bundle {
 public:
  /// One kernel with one set of defines.
  struct Item {
    std::string name;
    Config defines;
    std::vector<std::string> archs;
    std::size_t keys = 0;
    /// Compiled configurations, over all architectures.
    std::size_t variants = 0;
    /// What a release must support to run it, such as "stages" or "on_miss".
    std::vector<std::string> features{};
    /// The keys whose winners were tuned on made-up indices.
    std::size_t made_up_keys = 0;
    /// The least CUDA version that a driver must run, such as 13000. 0 if it needs none, or does not say.
    int least_driver = 0;
  };

  static Bundle load(const std::filesystem::path& path);
  /// Copies them. `origin` starts its error messages.
  static Bundle from_bytes(std::span<const std::byte> bytes, const std::string& origin = "bundle");
  /// All their kernels in one. A kernel may be in several, but then for different architectures.
  static Bundle join(std::span<const Bundle> bundles);
  static Bundle join(std::initializer_list<Bundle> bundles) { return join(std::span(bundles)); }

  /// A file that exists is replaced only on success.
  void save(const std::filesystem::path& path) const;
  /// The same content always gives the same bytes. They last as long as the bundle.
  [[nodiscard]] std::span<const std::byte> bytes() const& { return std::as_bytes(std::span(*bytes_)); }
  void bytes() const&& = delete;
  bool operator==(const Bundle& other) const { return *bytes_ == *other.bytes_; }

  [[nodiscard]] std::vector<Item> contents() const;
  /// The winners of all its kernels.
  [[nodiscard]] Table table() const;
  /// A kernel's options, arguments and shapes, for a `Workload`. It has no source.
  [[nodiscard]] Spec spec(const std::string& name = {}, const Config& defines = {}) const;

 private:
  friend Kernel;
  Bundle(std::string bytes, std::string origin);

  std::shared_ptr<const std::string> bytes_;
  std::string origin_;
};

}  // namespace warptune
