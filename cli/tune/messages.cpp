#include "tune/messages.hpp"

namespace cli {
namespace {

namespace wt = warptune;

/// Fields as text, each after its length. Both ends are the same program.
class Writer {
 public:
  Writer& operator<<(const std::string& text) {
    bytes += std::to_string(text.size()) + ":" + text;
    return *this;
  }
  Writer& operator<<(std::size_t number) { return *this << std::to_string(number); }
  Writer& operator<<(const wt::TableEntry& entry) { return *this << wt::Table({entry}).to_json(); }

  std::string bytes;
};

class Reader {
 public:
  explicit Reader(const std::string& bytes) : bytes_(bytes) {}

  std::string text() {
    const std::size_t colon = bytes_.find(':', at_);
    const std::size_t length = std::stoull(bytes_.substr(at_, colon - at_));
    at_ = colon + 1 + length;
    return bytes_.substr(colon + 1, length);
  }
  std::size_t number() { return std::stoull(text()); }
  wt::TableEntry entry() { return wt::Table::from_json(text()).entries().at(0); }

 private:
  const std::string& bytes_;
  std::size_t at_ = 0;
};

}  // namespace

std::string encode(const Greeting& greeting) {
  return (Writer() << greeting.device << greeting.device_name << greeting.place << greeting.hash
                   << greeting.error)
      .bytes;
}

Greeting decode_greeting(const std::string& bytes) {
  Reader in(bytes);
  return {.device = in.text(),
          .device_name = in.text(),
          .place = in.text(),
          .hash = in.number(),
          .error = in.text()};
}

std::string encode(const Task& task) {
  const wt::Assignment& assignment = task.assignment;
  Writer out;
  out << task.job << assignment.budget << assignment.part << assignment.parts << task.news.to_json()
      << assignment.findings.size();
  for (const wt::Outcome& outcome : assignment.findings) out << wt::TableEntry{outcome};
  return out.bytes;
}

Task decode_task(const std::string& bytes) {
  Reader in(bytes);
  Task task{.job = in.number(),
            .assignment = {.budget = in.number(), .part = in.number(), .parts = in.number()},
            .news = wt::Table::from_json(in.text())};
  for (std::size_t left = in.number(); left > 0; --left) task.assignment.findings.push_back(in.entry());
  return task;
}

std::string encode(const Reply& reply) {
  const wt::Findings& found = reply.findings;
  return (Writer() << found.entry << static_cast<std::size_t>(found.origin) << found.compiled
                   << found.measured << found.valid << reply.start_us << reply.end_us << reply.error
                   << reply.stretches.to_json())
      .bytes;
}

Reply decode_reply(const std::string& bytes) {
  Reader in(bytes);
  return {.findings = {.entry = in.entry(),
                       .origin = static_cast<wt::Origin>(in.number()),
                       .compiled = in.number(),
                       .measured = in.number(),
                       .valid = in.number()},
          .start_us = in.number(),
          .end_us = in.number(),
          .error = in.text(),
          .stretches = wt::Table::from_json(in.text())};
}

}  // namespace cli
