#pragma once

#include <algorithm>
#include <iterator>
#include <string>

#include "compile/protocol.hpp"
#include "dialect/own_num_warps.hpp"

namespace warptune {

/// A request's text, cut where its defines come: after `covered` bytes of its headers and its source.
struct SplitSource {
  SplitSource(const CompileRequest& request, std::size_t covered)
      : early_headers(request.headers.substr(0, covered)),
        early_source(request.source.substr(0, covered - early_headers.size())) {
    // The toolkit's headers are in angle brackets. The user's, from -include, may need the defines.
    const std::string late_headers = request.headers.substr(early_headers.size());
    const std::size_t users = std::min(late_headers.find("#include \""), late_headers.size());
    defines = late_headers.substr(0, users) + block_struct(request);
    for (const Define& define : request.defines) defines += text_of(define);
    defines += late_headers.substr(users);
    std::ranges::copy_if(early_source, std::back_inserter(rest),
                         [](char letter) { return letter == '\n' || letter == '\r'; });
    rest += request.source.substr(early_source.size());
  }

  std::string early_headers;
  std::string early_source;
  /// With any headers that are not covered.
  std::string defines;
  /// Its lines keep their numbers.
  std::string rest;

 private:
  /// Tiles follow the block, even if the user has given NUM_WARPS another value.
  static std::string block_struct(const CompileRequest& request) {
    const auto named = std::ranges::find_if(request.defines, [](const Define& define) {
      return (define.head == "NUM_WARPS" || define.head == displaced_num_warps) && !define.text.empty() &&
             define.text.find_first_not_of("0123456789") == std::string::npos;
    });
    if (named == request.defines.end()) return "";
    const std::string warps =
        request.block_threads != 0 ? std::to_string((request.block_threads + 31) / 32) : named->text;
    return "template <> struct __warptune_block<void> { enum { __warps = " + warps + " }; };\n";
  }

  static std::string text_of(const Define& define) {
    if (define.head != "NUM_WARPS") return define.line();
    // See settle_num_warps().
    if (define.text == define.head)
      return std::string("constexpr int NUM_WARPS = ") + displaced_num_warps + ";\n";
    // A -DNUM_WARPS among the flags stays.
    return "#ifndef NUM_WARPS\n" + define.line() + "#endif\n";
  }
};

}  // namespace warptune
