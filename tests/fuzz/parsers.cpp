#include "fuzz/parsers.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <fstream>
#include <map>
#include <warptune/t1.hpp>
#include <warptune/warptune.hpp>

namespace fuzz {
namespace {

namespace fs = std::filesystem;
namespace wt = warptune;

fs::path write(const fs::path& path, std::string_view bytes) {
  fs::remove(path);  // overwriting makes ext4 wait for the disk
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// With the hash put right, since otherwise no change would get past it.
std::string sealed(std::string_view bytes) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos || end < 32) return std::string(bytes);
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data() + end + 1, bytes.size() - end - 1));
  std::string result(bytes.substr(0, end - 32));
  for (const unsigned char byte : hash.digest)
    result += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return result.append(bytes.substr(end));
}

void parse_table(std::string_view bytes, const fs::path&) {
  const std::string written = wt::Table::from_json(bytes).to_json();
  try {
    static_cast<void>(wt::Table::from_json(written));
  } catch (const wt::Error& error) {
    throw std::logic_error(std::string("a table that was written cannot be read: ") + error.what());
  }
}

void parse_bundle(std::string_view bytes, const fs::path&) {
  const std::string whole = sealed(bytes);
  const wt::Bundle bundle = wt::Bundle::from_bytes(std::as_bytes(std::span(whole)));
  for (const wt::Bundle::Item& item : bundle.contents()) wt::Kernel::load(bundle, item.name, item.defines);
  // Joining decodes every binary and table.
  static_cast<void>(wt::Bundle::join({&bundle, 1}));
}

void parse_capture(std::string_view bytes, const fs::path&) {
  const std::string whole = sealed(bytes);
  static_cast<void>(wt::Capture::from_bytes(std::as_bytes(std::span(whole))));
}

void parse_expression(std::string_view bytes, const fs::path&) {
  static_cast<void>(
      wt::Expression(std::string(bytes)).evaluate({{"M", 100}, {"N", -7}, {"x", 0.5}, {"TYPE", "float"}}));
}

void parse_spec(const char* name, std::string_view bytes, const fs::path& folder) {
  write(folder / "k.cu", "__global__ void scale(float* x, float alpha, int n) {}");
  static_cast<void>(wt::Spec::load(write(folder / name, bytes)).kernel());
}
void parse_toml(std::string_view bytes, const fs::path& folder) { parse_spec("spec.toml", bytes, folder); }
void parse_t1(std::string_view bytes, const fs::path& folder) { parse_spec("t1.json", bytes, folder); }

/// Ready-made PTX or a cubin. Anything else would go to the compiler.
void parse_image(std::string_view bytes, const fs::path&) {
  if (!bytes.starts_with("\177ELF") && !bytes.starts_with(".version ")) throw wt::Error("it is not an image");
  static_cast<void>(wt::compile(bytes));
}

void parse_shapes(std::string_view bytes, const fs::path& folder) {
  static_cast<void>(wt::load_shapes(write(folder / "shapes.csv", bytes), {"M", "N", "n", "alpha"}));
}

void parse_npy(std::string_view bytes, const fs::path& folder) {
  static_cast<void>(wt::load_npy(write(folder / "array.npy", bytes)).converted(wt::dtype::f64));
}

void parse_recorded(std::string_view bytes, const fs::path& folder) {
  static_cast<void>(wt::RecordedSpace::load(write(folder / "recorded.json", bytes)));
}

const std::map<std::string, void (*)(std::string_view, const fs::path&)>& parsers() {
  static const std::map<std::string, void (*)(std::string_view, const fs::path&)> all{
      {"bundle", parse_bundle},     {"capture", parse_capture}, {"expression", parse_expression},
      {"image", parse_image},       {"spec", parse_toml},       {"npy", parse_npy},
      {"recorded", parse_recorded}, {"shapes", parse_shapes},   {"t1", parse_t1},
      {"table", parse_table}};
  return all;
}

}  // namespace

std::vector<std::string> parser_names() {
  std::vector<std::string> names;
  for (const auto& item : parsers()) names.push_back(item.first);
  return names;
}

bool parse(const std::string& parser, std::string_view bytes, const fs::path& folder) {
  try {
    parsers().at(parser)(bytes, folder);
    return true;
  } catch (const wt::Error&) {
    return false;
  }
}

}  // namespace fuzz
