#include <warptune/source.hpp>

#include <warptune/compile.hpp>

#include "device/packing.hpp"
#include "system/files.hpp"
#include "system/paths.hpp"

namespace warptune {

Source::Source(std::string text, const std::filesystem::path& path)
    // Compiling happens later, perhaps after the working directory has changed.
    : text_(std::move(text)), path_(path.empty() ? path : without_dots(std::filesystem::absolute(path))) {}

Source::Source(ExternalCompiler compiler) {
  generate_ = [text = compiler.text](const Config& /*config*/) { return text; };
  compiler.parameters = completed_signature({}, std::move(compiler.parameters)).parameters;
  external_ = std::make_shared<const ExternalCompiler>(std::move(compiler));
}

Source read(const std::filesystem::path& path) {
  std::string bytes = read_file(path);
  return {bytes.starts_with("\177ELF") ? std::move(bytes) : decode_text(std::move(bytes)), path};
}

}  // namespace warptune
