#pragma once

#include <cstdio>
#include <map>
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

void print_warning(const std::string& message);

/// The line of a rejection's detail that says what is wrong.
std::string_view gist_of(std::string_view detail);
/// Such as "gemm [TYPE=float]".
std::string describe(const std::string& kernel, const warptune::Config& defines);
/// Such as "12.3 us" or "4.56 ms".
std::string time_text(double microseconds);
/// Such as "850 uJ" or "12.3 mJ". Empty for 0, which is no measurement.
std::string energy_text(double microjoules);
/// Such as "312 W". Empty without an energy.
std::string power_text(double microjoules, double microseconds);

std::string signature_text(const warptune::Signature& signature, bool json);
/// Holds `text`, or else names the file that was written.
std::string compiled_json(const warptune::Binary& binary, const std::string& emit, const std::string& text,
                          const std::string& output);

/// When a rank worked on a shape, by its own host's clock, in seconds since 1970.
struct TaskSpan {
  int rank = 0;
  double start_s = 0;
  double end_s = 0;
};

/// What `tune` or `run` found for one shape.
struct ShapeResult : warptune::Result {
  std::string kernel;
  warptune::Config shape;
  std::string device;
  std::string device_name;
  /// Of a captured program; otherwise 0.
  std::uint64_t calls = 0;
  std::vector<TaskSpan> tasks{};
  /// For a range, these stand in place of the one winner.
  warptune::Table stretches{};
};

/// Results, printed for people as they come, or as one JSON object at the end.
class ResultPrinter {
 public:
  explicit ResultPrinter(bool json) : json_(json) {}

  /// `place` orders the JSON's results.
  void add(std::size_t place, ShapeResult result);
  void finish() const;

 private:
  bool json_;
  std::multimap<std::size_t, ShapeResult> results_;
};

}  // namespace cli
