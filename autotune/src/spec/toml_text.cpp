#include "spec/toml_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "spec/text.hpp"
#include "system/files.hpp"

namespace warptune {
namespace {

/// The parser bounds the nesting of brackets but not of dotted keys, and frees its tables by recursion.
constexpr int most_dots = 16;

std::string with_plain_line_ends(std::string content) {
  if (content.find('\r') == std::string::npos) return content;
  std::string plain;
  for (std::size_t at = 0; at < content.size(); ++at) {
    if (content.compare(at, 2, "\r\n") != 0) plain += content[at] == '\r' ? '\n' : content[at];
  }
  return plain;
}

/// Of the string that starts `rest`, with its quotes.
std::size_t string_length(std::string_view rest) {
  const std::string triple(3, rest[0]);
  const bool is_long = rest.starts_with(triple);
  const std::string_view quotes = rest.substr(0, is_long ? 3 : 1);
  std::size_t at = quotes.size();
  while (at < rest.size() && (rest[at] != rest[0] || !rest.substr(at).starts_with(quotes)) &&
         (is_long || rest[at] != '\n'))
    at += rest[0] == '"' && rest[at] == '\\' ? 2 : 1;
  // A long string's content may end in quotes.
  return std::min(is_long ? rest.find_first_not_of(rest[0], at) : at + 1, rest.size());
}

}  // namespace

std::string plain_toml_text(std::string_view bytes, const std::filesystem::path& path) {
  if (bytes.size() > largest_toml)
    throw FileError(fmt::format("{}: a spec has at most {} bytes", path.string(), largest_toml));
  const std::string content = with_plain_line_ends(decode_text(std::string(bytes)));
  std::string kept;
  kept.reserve(content.size());
  const auto fail = [&](const std::string& problem) {
    throw FileError(fmt::format("{}:{}: {}", path.string(), std::ranges::count(kept, '\n') + 1, problem));
  };
  int dots = 0;
  for (std::string_view rest = content; !rest.empty();) {
    const char letter = rest[0];
    if (letter == '#') {
      // A comment in a Windows code page is not UTF-8.
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    } else if (rest.starts_with("\u00A0")) {
      kept += ' ';
      rest.remove_prefix(2);
    } else {
      if ((letter & 0x80) != 0) {
        fail(text::quote(rest.substr(0, rest.find('\n'))) +
             " starts with a character that is not ASCII; retype curly quotes and dashes as plain ones");
      }
      if (letter == '=' || letter == ',' || letter == '\n') dots = 0;
      if (letter == '.' && ++dots > most_dots) fail(fmt::format("a key has more than {} dots", most_dots));
      const auto is_plain = [](char each) {
        return each == ' ' || each == '_' || ('0' <= each && each <= '9') || ('A' <= each && each <= 'z');
      };
      const std::size_t length = letter == '"' || letter == '\''
                                     ? string_length(rest)
                                     : std::ranges::find_if_not(rest.substr(1), is_plain) - rest.begin();
      kept += rest.substr(0, length);
      rest.remove_prefix(length);
    }
  }
  return kept;
}

}  // namespace warptune
