#pragma once

#include <algorithm>
#include <iterator>
#include <string>

#include "compile/protocol.hpp"

namespace warptune {

/// A request's text, cut where its defines come: after `covered` bytes of its headers and its source.
struct SplitSource {
  SplitSource(const CompileRequest& request, std::size_t covered)
      : early_headers(request.headers.substr(0, covered)),
        early_source(request.source.substr(0, covered - early_headers.size())),
        defines(request.headers.substr(early_headers.size())) {
    for (const Define& define : request.defines) {
      if (define.head == "NUM_WARPS" && is_number(define.text))
        defines += "template <> struct __warptune_block<void> { enum { __warps = " + define.text + " }; };\n";
      defines += define.line();
    }
    std::ranges::copy_if(early_source, std::back_inserter(rest),
                         [](char letter) { return letter == '\n' || letter == '\r'; });
    rest += request.source.substr(early_source.size());
  }

  static bool is_number(const std::string& text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  }

  std::string early_headers;
  std::string early_source;
  /// After any headers that are not covered.
  std::string defines;
  /// Its lines keep their numbers.
  std::string rest;
};

}  // namespace warptune
