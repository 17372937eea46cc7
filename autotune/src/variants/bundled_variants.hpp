#pragma once

#include "device/target.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// Takes variants from the binaries of a bundle.
class BundledVariants final : public Variants {
 public:
  BundledVariants(const Definition& definition, const ImplementationDefinition& implementation,
                  std::string arch, const Prebuilt& bundle)
      : Variants(definition, implementation, std::move(arch)), bundle_(&bundle) {}

  [[nodiscard]] bool is_available(const Config& config) const override { return find(config) != nullptr; }
  [[nodiscard]] bool is_empty() const override;

 private:
  /// Those that differ from it at most in what they assume. The one that assumes the most is first.
  [[nodiscard]] std::vector<const ReadyVariant*> alike(const Config& config) const;
  [[nodiscard]] const ReadyVariant* find(const Config& config) const;
  void fill(Variant& variant) const override;

  const Prebuilt* bundle_;
};

/// The best architecture of the bundle's that runs on a device, or else the device's own.
std::string arch_served(const Prebuilt& bundle, const Target& device);

/// A variant as a bundle would hold it.
ReadyVariant ready_variant(std::shared_ptr<const Variant> variant, const std::string& implementation,
                           const std::string& arch);

}  // namespace warptune
