#include "store/container.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>
#include <warptune/error.hpp>

#include "store/json_limits.hpp"
#include "system/digest.hpp"

namespace warptune {
namespace {

using nlohmann::json;

std::string magic(const ContainerFormat& format) { return fmt::format("warptune-{} ", format.kind); }

std::string header_for(const ContainerFormat& format, int version, std::string_view body) {
  return fmt::format("{}{} {}\n", magic(format), version, digest(body));
}

void append_part(std::string& body, std::string_view part) {
  const std::uint64_t length = part.size();
  body.append(reinterpret_cast<const char*>(&length), sizeof length).append(part);
}

std::string pack(const json& value) {
  std::string bytes;
  json::to_msgpack(value, bytes);
  return bytes;
}

std::string too_large(const ContainerFormat& format) {
  return fmt::format("a {} may have at most {} MiB", format.kind, format.largest >> 20);
}

}  // namespace

bool ContainerFormat::matches(std::string_view bytes) const { return bytes.starts_with(magic(*this)); }

std::size_t ContainerWriter::add(std::string_view bytes) {
  const auto [place, is_new] = numbers_.try_emplace(digest(bytes), numbers_.size() + 1);
  if (is_new) append_part(parts_, bytes);
  return place->second;
}

std::size_t ContainerWriter::add_packed(const json& value) { return add(pack(value)); }

std::string ContainerWriter::finish(const ContainerFormat& format, const json& root, int version) const {
  std::string body;
  append_part(body, pack(root));
  body += parts_;
  body.insert(0, header_for(format, version, body));
  if (body.size() > format.largest) throw FileError(too_large(format));
  return body;
}

Container::Container(std::shared_ptr<const std::string> bytes, const ContainerFormat& format,
                     std::string origin, bool is_checked)
    : bytes_(std::move(bytes)), kind_(format.kind), origin_(std::move(origin)) {
  const std::string_view whole = *bytes_;
  if (!format.matches(whole)) throw FileError(fmt::format("{}: it is not a {}", origin_, kind_));
  if (whole.size() > format.largest) throw FileError(origin_ + ": " + too_large(format));
  std::uint64_t version = 0;
  std::from_chars(whole.data() + magic(format).size(), whole.data() + whole.size(), version);
  if (std::cmp_greater(version, format.version)) {
    throw FileError(fmt::format("{}: it has {} format version {}, but this release reads version {}", origin_,
                                kind_, version, format.version));
  }
  std::string_view body = whole.substr(whole.find('\n') + 1);
  bool is_whole =
      version != 0 && (is_checked || whole.starts_with(header_for(format, static_cast<int>(version), body)));
  while (is_whole && body.size() >= sizeof(std::uint64_t)) {
    std::uint64_t length = 0;
    std::memcpy(&length, body.data(), sizeof length);
    body.remove_prefix(sizeof length);
    is_whole = length <= body.size();
    body.remove_prefix(parts_.emplace_back(body.substr(0, length)).size());
  }
  if (!is_whole || !body.empty() || parts_.empty())
    throw FileError(fmt::format("{}: the {} is truncated or damaged", origin_, kind_));
}

std::string_view Container::part(std::size_t number) const {
  if (number >= parts_.size()) throw FileError(fmt::format("it has no part {}", number));
  return parts_[number];
}

void Container::unpack(std::size_t number, FunctionRef<void(const json&)> use) const {
  try {
    check_json_limits(part(number), JsonFormat::msgpack);
    use(json::from_msgpack(part(number)));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw FileError(fmt::format("{}: the {} cannot be read: {}", origin_, kind_, error.what()));
  }
}

}  // namespace warptune
