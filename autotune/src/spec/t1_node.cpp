#include "spec/t1_node.hpp"

#include <nlohmann/json.hpp>
#include <warptune/error.hpp>

#include "store/json_limits.hpp"
#include "system/files.hpp"
#include "system/log.hpp"

namespace warptune {
namespace {

using nlohmann::json;

constexpr std::size_t largest_t1 = std::size_t{1} << 20;
constexpr std::size_t most_t1_values = 65'536;
constexpr std::size_t longest_expression = 4096;

}  // namespace

T1Node T1Node::load(const std::filesystem::path& path) {
  const std::string content = decode_text(read_file(path, largest_t1));
  T1Node root;
  root.file_ = path.string();
  try {
    check_json_limits(content, JsonFormat::text, most_t1_values);
    root.json_ = std::make_shared<const json>(json::parse(content));
  } catch (const FileError& error) {
    root.fail(error.what());
  } catch (const json::exception& error) {
    const std::string cause = error.what();
    root.fail("it is not JSON: " + cause.substr(cause.find(' ') + 1, 200));
  }
  if (!root.json_->contains("ConfigurationSpace"))
    root.fail(
        "it has no \"ConfigurationSpace\", so it is not a T1 input; warptune's own specs are .toml files");
  return root;
}

T1Node::operator bool() const { return json_ && !json_->is_null(); }

bool T1Node::is_text() const { return json_ && json_->is_string(); }

T1Node T1Node::child(const json* element, const std::string& step) const {
  T1Node node = *this;
  node.json_ = {json_, element};
  node.path_ += step;
  return node;
}

T1Node T1Node::operator[](const std::string& name) const {
  if (*this && !json_->is_object()) fail("it must be an object with fields such as \"" + name + "\"");
  return child(*this && json_->contains(name) ? &json_->at(name) : nullptr,
               path_.empty() ? name : "." + name);
}

std::vector<T1Node> T1Node::elements() const {
  if (!*this) return {};
  if (!json_->is_array()) return {*this};
  std::vector<T1Node> nodes;
  for (const json& element : *json_)
    nodes.push_back(child(&element, "[" + std::to_string(nodes.size()) + "]"));
  return nodes;
}

Value T1Node::value() const {
  if (!*this) fail("it is missing");
  if (json_->is_boolean()) return json_->get<bool>();
  if (json_->is_number_unsigned()) return json_->get<std::uint64_t>();
  if (json_->is_number_integer()) return json_->get<std::int64_t>();
  if (json_->is_number()) return json_->get<double>();
  if (!json_->is_string()) fail("it must be a number or text");
  return json_->get<std::string>();
}

double T1Node::number() const {
  if (!*this || !json_->is_number()) fail(*this ? "it must be a number" : "it is missing");
  return json_->get<double>();
}

std::string T1Node::text() const {
  if (!is_text()) fail(*this ? "it must be text in quotes" : "it is missing");
  return json_->get<std::string>();
}

Expression T1Node::expression(const std::string& formula) const {
  if (formula.size() > longest_expression)
    fail("an expression is longer than " + std::to_string(longest_expression) + " characters");
  return Expression(formula, origin());
}

void T1Node::fail(const std::string& problem) const { throw FileError(origin() + ": " + problem); }

void T1Node::warn(const std::string& problem) const { warptune::warn(origin() + ": " + problem); }

}  // namespace warptune
