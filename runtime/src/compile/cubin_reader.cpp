// A cubin is an ELF file. What the driver needs to know about each kernel is in its ".nv.info.<symbol>"
// section.

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <warptune/error.hpp>

#include "compile/ready_made.hpp"

namespace warptune {
namespace {

constexpr unsigned symbol_is_kernel = 0x10;
constexpr unsigned symbol_type_cuda_object = 13;
constexpr unsigned format_with_size = 4;
constexpr unsigned attribute_largest_block = 0x05;
constexpr unsigned attribute_required_block = 0x10;
constexpr unsigned attribute_parameter = 0x17;
constexpr unsigned attribute_cuda_version = 0x37;
/// Replaces attribute_parameter when the parameters exceed 4 KiB.
constexpr unsigned attribute_large_parameter = 0x45;

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw CompileError("the cubin is truncated or damaged");
  return bytes.substr(offset, size);
}

template <class T>
T read_at(std::string_view bytes, std::uint64_t offset) {
  T value{};
  slice(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view string_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = table.substr(slice(table, 0, offset).size());
  return rest.substr(0, rest.find('\0'));
}

struct Section {
  Elf64_Shdr header;
  std::string_view name;
};

std::vector<Section> read_sections(std::string_view bytes, const Elf64_Ehdr& file) {
  const auto header_of = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(slice(bytes, file.e_shoff, file.e_shnum * sizeof(Elf64_Shdr)),
                               index * sizeof(Elf64_Shdr));
  };
  const Elf64_Shdr names = header_of(file.e_shstrndx);
  std::vector<Section> sections;
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const Elf64_Shdr header = header_of(index);
    sections.push_back(
        {.header = header, .name = string_at(slice(bytes, names.sh_offset, names.sh_size), header.sh_name)});
  }
  return sections;
}

void read_attributes(std::string_view info, ImageContents::Kernel& kernel, int& cuda_version) {
  for (std::size_t at = 0; at < info.size();) {
    const auto attribute = read_at<std::uint8_t>(info, at + 1);
    const bool has_size = read_at<std::uint8_t>(info, at) == format_with_size;
    const std::string_view value = slice(info, at + 4, has_size ? read_at<std::uint16_t>(info, at + 2) : 0);
    at += 4 + value.size();
    if (attribute == attribute_cuda_version) {
      const int brief = read_at<std::uint16_t>(value, 0);
      cuda_version = (brief / 10 * 1000) + (brief % 10 * 10);
    } else if (attribute == attribute_largest_block) {
      kernel.largest_block = read_at<std::array<int, 3>>(value, 0);
    } else if (attribute == attribute_required_block) {
      kernel.required_block = read_at<std::array<int, 3>>(value, 0);
    } else if (attribute == attribute_parameter || attribute == attribute_large_parameter) {
      const std::size_t ordinal = read_at<std::uint16_t>(value, 4);
      const auto packed = read_at<std::uint32_t>(value, 8);
      kernel.parameters.resize(std::max(kernel.parameters.size(), ordinal + 1));
      Parameter& parameter = kernel.parameters[ordinal];
      parameter.size = attribute == attribute_parameter ? packed >> 18 : packed & 0xFFFF;
      // The file has no alignments. The driver gets a pointer to each parameter, so any will do.
      parameter.alignment = std::clamp<std::size_t>(parameter.size & -parameter.size, 1, 8);
    }
  }
}

}  // namespace

ImageContents read_cubin(std::string_view bytes) {
  const auto file = read_at<Elf64_Ehdr>(bytes, 0);
  if (file.e_machine != EM_CUDA || file.e_ident[EI_CLASS] != ELFCLASS64) {
    throw CompileError("the file is an ELF object, but not a cubin");
  }
  // The driver is given no length, so it would read past the end of a truncated file.
  slice(bytes, file.e_phoff, std::uint64_t{file.e_phnum} * file.e_phentsize);
  const std::vector<Section> sections = read_sections(bytes, file);
  const auto content = [&](const Section& section) {
    return slice(bytes, section.header.sh_offset, section.header.sh_size);
  };
  ImageContents contents;
  // ABI version 8, from CUDA 13, moved the architecture up by a byte.
  contents.arch = "sm_" + std::to_string((file.e_flags >> (file.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xFF);

  const auto table = std::ranges::find(sections, ".symtab", &Section::name);
  if (table == sections.end() || table->header.sh_link >= sections.size()) return contents;
  const std::string_view symbols = content(*table);
  for (std::size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = read_at<Elf64_Sym>(symbols, at);
    const std::string name(string_at(content(sections[table->header.sh_link]), symbol.st_name));
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC && (symbol.st_other & symbol_is_kernel) != 0) {
      contents.kernels.push_back({.symbol = name, .parameters = {}});
      const auto info = std::ranges::find(sections, ".nv.info." + name, &Section::name);
      if (info != sections.end())
        read_attributes(content(*info), contents.kernels.back(), contents.cuda_version);
    } else if ((type == STT_OBJECT || type == symbol_type_cuda_object) && symbol.st_shndx < sections.size()) {
      const std::string_view home = sections[symbol.st_shndx].name;
      const bool is_global = home.starts_with(".nv.global");
      if ((!is_global && home != ".nv.constant3") || symbol.st_size == 0 ||
          name.find('$') != std::string::npos)
        continue;
      contents.variables.push_back(
          {.declaration = {.size = symbol.st_size}, .symbol = name, .kernel_may_write = is_global});
    }
  }
  return contents;
}

}  // namespace warptune
