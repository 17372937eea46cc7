#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <warptune/compile.hpp>
#include <warptune/device.hpp>
#include <warptune/result.hpp>

namespace cli {

void print(std::FILE* stream, std::string_view text);
/// To standard error, and with `json` also as an object on standard output.
void print_error(const char* message, bool json) noexcept;

/// Such as "12.3 us" or "4.56 ms".
std::string time_text(double microseconds);

std::string signature_text(const warptune::Signature& signature, bool json);
/// Holds `text`, or else names the file that was written.
std::string compiled_json(const warptune::Binary& binary, const std::string& emit, const std::string& text,
                          const std::string& output);

/// Results, printed for people as they come, or as one JSON object at the end.
class Report {
 public:
  Report(std::string kernel, warptune::Device device, bool json)
      : kernel_(std::move(kernel)), device_(device), json_(json) {}

  void add(const warptune::Config& shape, const warptune::Result& result);
  void finish() const;

 private:
  std::string kernel_;
  warptune::Device device_;
  bool json_;
  std::vector<std::pair<warptune::Config, warptune::Result>> results_;
};

}  // namespace cli
