#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <warptune/error.hpp>
#include <warptune/npy.hpp>

#include "device/packing.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t largest_npy = std::size_t{16} << 30;
/// As in NumPy.
constexpr std::size_t most_axes = 64;

constexpr auto type_codes = std::to_array<std::pair<std::string_view, dtype>>({
    {"b1", dtype::boolean},
    {"i1", dtype::i8},
    {"i2", dtype::i16},
    {"i4", dtype::i32},
    {"i8", dtype::i64},
    {"u1", dtype::u8},
    {"u2", dtype::u16},
    {"u4", dtype::u32},
    {"u8", dtype::u64},
    {"f2", dtype::f16},
    {"f4", dtype::f32},
    {"f8", dtype::f64},
});

/// The header is a Python dict. This gives what follows a key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == std::string_view::npos) throw FileError(fmt::format("its header has no '{}'", key));
  return header.substr(start);
}

std::vector<std::int64_t> read_shape(std::string_view tuple) {
  const std::size_t end = tuple.find(')');
  if (!tuple.starts_with('(') || end == std::string_view::npos)
    throw FileError("its header has a damaged shape");
  std::vector<std::int64_t> shape;
  // Python 2 wrote an L after each number.
  for (std::size_t at = 1; (at = tuple.find_first_not_of(", L", at)) < end;) {
    if (shape.size() == most_axes) throw FileError(fmt::format("it has more than {} axes", most_axes));
    const auto [next, error] = std::from_chars(&tuple[at], &tuple[end], shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) throw FileError("its header has a damaged shape");
    at = next - tuple.data();
  }
  return shape;
}

void to_row_major(HostArray& array, std::size_t element) {
  std::vector<std::byte> reordered(array.bytes.size());
  for (std::size_t from = 0; from < array.bytes.size() / element; ++from) {
    std::size_t rest = from;
    std::size_t to = 0;
    for (const std::size_t extent : array.shape) {
      to = (to * extent) + (rest % extent);
      rest /= extent;
    }
    std::memcpy(&reordered[to * element], &array.bytes[from * element], element);
  }
  array.bytes = std::move(reordered);
}

HostArray decode(std::string_view file) {
  if (file.starts_with("PK")) throw FileError("it is a .npz archive; save the one array with numpy.save");
  constexpr std::size_t length_offset = 8;
  if (!file.starts_with(npy_magic) || file.size() < length_offset + 4)
    throw FileError("it is not a .npy file");
  const int version = static_cast<unsigned char>(file[npy_magic.size()]);
  if (version < 1 || version > 3)
    throw FileError(fmt::format("it has .npy version {}, but 1 to 3 are read", version));
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::size_t header_length = 0;
  std::memcpy(&header_length, &file[length_offset], length_bytes);
  file.remove_prefix(length_offset + length_bytes);
  if (header_length > file.size()) throw FileError("it ends inside its header");
  const std::string_view header = file.substr(0, header_length);
  const std::string_view data = file.substr(header_length);

  const std::string_view quoted = value_of(header, "descr");
  const std::string_view descr = quoted.substr(1, quoted.find(quoted[0], 1) - 1);
  std::string_view code = descr.substr(descr.empty() ? 0 : 1);
  const bool is_pair = code == "c8" || code == "c16";
  if (is_pair) code = code == "c8" ? "f4" : "f8";
  const auto* known = std::ranges::find(type_codes, code, &std::pair<std::string_view, dtype>::first);
  if (known == type_codes.end()) {
    throw FileError(
        fmt::format("its type '{}' is not a plain bool, integer, float or complex; convert it with astype",
                    descr.substr(0, 20)));
  }
  HostArray array{.type = known->second, .shape = read_shape(value_of(header, "shape")), .bytes = {}};
  const std::size_t element = size_of(array.type, is_pair ? 2 : 1);
  std::size_t bytes = element;
  for (const std::int64_t extent : array.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) throw FileError("its shape is too large");
  }
  if (bytes != data.size())
    throw FileError(fmt::format("its shape needs {} bytes of data, but it has {}", bytes, data.size()));
  const auto* first = reinterpret_cast<const std::byte*>(data.data());
  array.bytes.assign(first, first + bytes);
  for (std::size_t at = 0; descr[0] == '>' && at < bytes; at += size_of(array.type)) {
    std::ranges::reverse(std::span(array.bytes).subspan(at, size_of(array.type)));
  }
  // NumPy takes any byte but 0 as true, and C++ only 1.
  if (array.type == dtype::boolean) {
    for (std::byte& byte : array.bytes) byte = static_cast<std::byte>(byte != std::byte{0});
  }
  if (value_of(header, "fortran_order").starts_with("True")) to_row_major(array, element);
  if (is_pair) array.shape.push_back(2);
  return array;
}

}  // namespace

HostArray HostArray::converted(dtype target) const {
  if (target == type) return *this;
  HostArray result{.type = target, .shape = shape, .bytes = std::vector<std::byte>(size() * size_of(target))};
  const Parameter element{.kind = Parameter::Kind::scalar, .size = size_of(target), .scalar = target};
  for (std::size_t index = 0; index < size(); ++index) {
    const Argument value = Argument::scalar(type, &bytes[index * size_of(type)]);
    try {
      pack_argument(element, value, &result.bytes[index * element.size], {});
    } catch (const ArgumentError&) {
      throw ArgumentError(fmt::format("{} cannot hold {}, the value at index {}", cuda_name(target),
                                      load_number(type, &value.bits), index));
    }
  }
  return result;
}

HostArray load_npy(const std::filesystem::path& path) {
  const std::string file = read_file(path, largest_npy);
  try {
    return decode(file);
  } catch (const FileError& error) {
    throw FileError(path.string() + ": " + error.what());
  }
}

void save_npy(const std::filesystem::path& path, const HostArray& array) {
  const auto* known = std::ranges::find(type_codes, array.type, &std::pair<std::string_view, dtype>::second);
  if (known == type_codes.end()) {
    save_npy(path, array.converted(dtype::f32));
    return;
  }
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(array.type) == 1 ? '|' : '<', known->first,
                                   fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  // The data starts at a multiple of 64 bytes.
  constexpr std::size_t preamble = 10;
  header.append(63 - ((preamble + header.size()) % 64), ' ').push_back('\n');
  std::string file(npy_magic);
  file += {'\1', '\0', static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
  write_file(path, file);
}

}  // namespace warptune
