#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// What the readers of people's files do to a piece of text. None of it depends on the locale.
namespace warptune::text {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool is_control(char letter) { return letter >= '\0' && letter < ' '; }
inline bool is_name_letter(char letter) {
  return is_digit(letter) || letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}
inline bool is_name(std::string_view word) {
  return !word.empty() && !is_digit(word[0]) && std::ranges::all_of(word, is_name_letter);
}

inline std::string lower(std::string_view word) {
  std::string result(word);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter |= 0x20;
  }
  return result;
}

/// Without white space at its ends, which includes the no-break space that comes with pasted text.
inline std::string_view trim(std::string_view word) {
  for (std::size_t before = 0; before != word.size();) {
    before = word.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00A0"}) {
      while (word.starts_with(space)) word.remove_prefix(space.size());
      while (word.ends_with(space)) word.remove_suffix(space.size());
    }
  }
  return word;
}

/// For a message: in quotes, on one line, and cut between characters if it is long.
inline std::string quote(std::string_view word) {
  std::size_t length = std::min<std::size_t>(word.size(), 60);
  while (length > 0 && length < word.size() && (word[length] & 0xC0) == 0x80) --length;
  std::string shown(word.substr(0, length));
  std::ranges::replace_if(shown, is_control, ' ');
  return "'" + shown + (length < word.size() ? "...'" : "'");
}

}  // namespace warptune::text
