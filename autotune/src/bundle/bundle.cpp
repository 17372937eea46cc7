#include <algorithm>
#include <warptune/bundle.hpp>
#include <warptune/error.hpp>
#include <warptune/spec.hpp>

#include "bundle/bundled_kernel.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

std::shared_ptr<const Container> reopen(const std::shared_ptr<const std::string>& bytes,
                                        const std::string& origin) {
  return std::make_shared<const Container>(bytes, bundle_format, origin, true);
}

void absorb(BundledKernel& kernel, const BundledKernel& other) {
  const std::string name = describe(kernel.interface.name, kernel.options.defines);
  if (rules_of(kernel) != rules_of(other))
    throw OptionError("two kernels are both " + name +
                      ", but differ in their options, parameters or variables; export them from one spec");
  // Their code could come from two versions of the source.
  for (const ReadyVariant& variant : other.variants) {
    if (std::ranges::count(kernel.variants, variant.arch, &ReadyVariant::arch) == 0) continue;
    throw OptionError(name + " is there twice for " + variant.arch +
                      "; merge the tables, and export it once");
  }
  Table table = kernel.table();
  table.update(other.table());
  kernel.table = [table = std::move(table)] { return table; };
  kernel.variants.insert(kernel.variants.end(), other.variants.begin(), other.variants.end());
  settle(kernel, Definition({}, kernel.options, Prebuilt{.interface = kernel.interface}));
}

}  // namespace

Bundle::Bundle(std::string bytes, std::string origin)
    : bytes_(std::make_shared<const std::string>(std::move(bytes))), origin_(std::move(origin)) {
  const Container checked(bytes_, bundle_format, origin_);
}

Bundle Bundle::load(const std::filesystem::path& path) {
  return {read_file(path, bundle_format.largest), path};
}

Bundle Bundle::from_bytes(std::span<const std::byte> bytes, const std::string& origin) {
  return {std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()), origin};
}

Bundle Bundle::join(std::span<const Bundle> bundles) {
  std::vector<BundledKernel> kernels;
  for (const Bundle& bundle : bundles) {
    const auto container = reopen(bundle.bytes_, bundle.origin_);
    for (const BundleListing& listing : list_bundle(*container)) {
      const auto same = std::ranges::find_if(kernels, [&](const BundledKernel& each) {
        return each.interface.name == listing.name && each.options.defines == listing.defines;
      });
      if (same == kernels.end()) {
        kernels.push_back(decode_kernel(container, listing));
      } else {
        absorb(*same, decode_kernel(container, listing));
      }
    }
  }
  return {encode_bundle(std::move(kernels)), "bundle"};
}

void Bundle::save(const std::filesystem::path& path) const { write_file(path, *bytes_); }

std::vector<Bundle::Item> Bundle::contents() const {
  const std::vector<BundleListing> listings = list_bundle(*reopen(bytes_, origin_));
  return {listings.begin(), listings.end()};
}

Table Bundle::table() const {
  const auto container = reopen(bytes_, origin_);
  Table all;
  for (const BundleListing& listing : list_bundle(*container))
    all.update(decode_kernel(container, listing).table());
  return all;
}

Spec Bundle::spec(const std::string& name, const Config& defines) const {
  BundledKernel kernel = pick_from_bundle(reopen(bytes_, origin_), name, defines);
  return {.options = std::move(kernel.options),
          .arguments = std::move(kernel.arguments),
          .shapes = std::move(kernel.shapes)};
}

}  // namespace warptune
