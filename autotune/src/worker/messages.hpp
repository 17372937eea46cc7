#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trial/runner.hpp"

namespace warptune {

/// The worker's descriptor for the file in memory that holds a session's data.
inline constexpr int data_descriptor = 3;

struct WorkerRequest {
  enum class Kind : std::uint8_t { open, admit, sample, power, close };

  Kind kind = Kind::close;
  // To open. The regions' contents lie one after another in the data file, followed by each output's expected
  // values if `has_expected`.
  std::string device;
  Footprint footprint;
  bool has_expected = false;
  Runner::Settings settings;
  /// The settings' function cannot travel, so the worker sends a question for each comparison.
  bool has_compare = false;
  // To admit or measure. A trial is sent once to each worker.
  std::size_t id = 0;
  std::vector<Trial> trial;
  std::size_t count = 0;
};

struct Question {
  std::string output;
  dtype type = dtype::u8;
};

/// Before it come any number of empty messages, each of which says that a launch has ended in time.
struct WorkerReply {
  /// The worker exits after a fault, since its device is lost.
  std::string fault;
  /// A failure that is not the candidate's.
  std::string error;
  bool is_out_of_memory = false;
  Admission admission;
  std::vector<double> times;
  double watts = 0;
  /// If it has one, this is no reply yet, but asks for a `Match`. The candidate's bytes and the expected ones
  /// follow, as a message each.
  std::optional<Question> question;
};

std::string encode(const WorkerRequest& request);
std::string encode(const WorkerReply& reply);
std::string encode(const Match& match);
Match decode_match(std::string_view bytes);
WorkerRequest decode_worker_request(std::string_view bytes);
WorkerReply decode_worker_reply(std::string_view bytes);

/// The data file, mapped.
class MappedFile {
 public:
  MappedFile(int descriptor, std::size_t bytes);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t bytes_;
};

std::size_t data_bytes(const Footprint& footprint, bool has_expected);

}  // namespace warptune
