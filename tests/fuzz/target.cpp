// libFuzzer's entry. WARPTUNE_FUZZ names the parser, and its files go in the working folder.

#include <cstdint>
#include <cstdlib>
#include <warptune/library.hpp>

#include "fuzz/parsers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string parser = [] {
    warptune::set_warning_handler([](std::string_view) {});
    const char* name = std::getenv("WARPTUNE_FUZZ");  // NOLINT(concurrency-mt-unsafe): read once
    return name != nullptr ? name : "table";
  }();
  fuzz::parse(parser, {reinterpret_cast<const char*>(data), size}, ".");
  return 0;
}
