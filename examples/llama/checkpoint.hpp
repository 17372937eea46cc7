// A folder as Hugging Face keeps it: config.json, and the weights in one or more .safetensors files.
#pragma once

#include <bit>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <warptune/warptune.hpp>

namespace wt = warptune;
using Values = wt::Buffer<wt::bfloat16>;

class Checkpoint {
 public:
  Checkpoint(const std::filesystem::path& folder, wt::Device device)
      : config(nlohmann::json::parse(open(folder / "config.json"))), device_(device) {
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      if (file.path().extension() != ".safetensors") continue;
      // The size of a JSON header, that header, and then the tensors' bytes.
      std::ifstream stream = open(file);
      std::uint64_t size = 0;
      stream.read(reinterpret_cast<char*>(&size), sizeof size);
      std::string header(std::min<std::uint64_t>(size, 100'000'000), ' ');
      stream.read(header.data(), std::ssize(header));
      const nlohmann::json tensors = nlohmann::json::parse(header);
      for (const auto& [name, entry] : tensors.items()) places_[name] = {file, sizeof size + size, entry};
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return places_.contains(name); }

  /// The named tensors, which must come to `rows` x `columns` values. They lie one after another, or with
  /// `side_by_side` each has a part of every row.
  template <class Element>
  [[nodiscard]] wt::Buffer<Element> load(const std::vector<std::string>& names, std::int64_t rows,
                                         std::int64_t columns, bool side_by_side = false) const {
    std::vector<std::vector<Element>> parts;
    std::int64_t left = rows * columns;
    for (const std::string& name : names) left -= std::ssize(parts.emplace_back(read<Element>(name, left)));
    std::vector<Element> values;
    const std::int64_t turns = side_by_side ? rows : 1;
    for (std::int64_t turn = 0; turn < turns; ++turn) {
      for (const std::vector<Element>& part : parts) {
        const std::int64_t count = std::ssize(part) / turns;
        values.insert(values.end(), part.begin() + (turn * count), part.begin() + ((turn + 1) * count));
      }
    }
    if (std::ssize(values) != rows * columns)
      throw std::runtime_error(names[0] + " is smaller than config.json says");
    return {device_, values};
  }

  nlohmann::json config;

 private:
  struct Place {
    std::filesystem::path file;
    std::uint64_t start;
    nlohmann::json entry;
  };

  static std::ifstream open(const std::filesystem::path& path) {
    std::ifstream stream(path, std::ios::binary);
    if (!stream) throw std::runtime_error("cannot open " + path.string());
    stream.exceptions(std::ios::failbit);
    return stream;
  }

  /// Floats of 16 bits are converted.
  template <class Element>
  [[nodiscard]] std::vector<Element> read(const std::string& name, std::int64_t most) const {
    if (!has(name)) throw std::runtime_error("the checkpoint has no " + name);
    const auto& [file, start, entry] = places_.at(name);
    const std::array<std::uint64_t, 2> range = entry.at("data_offsets");
    const std::string type = entry.at("dtype");
    constexpr bool is_int = std::is_same_v<Element, int>;
    if (is_int ? type != "I32" : type != "BF16" && type != "F16")
      throw std::runtime_error(name + " cannot be " + type);
    if ((range[1] - range[0]) / sizeof(Element) > static_cast<std::uint64_t>(most))
      throw std::runtime_error(name + " is larger than config.json says");
    std::vector<Element> values((range[1] - range[0]) / sizeof(Element));
    open(file)
        .seekg(static_cast<std::streamoff>(start + range[0]))
        .read(reinterpret_cast<char*>(values.data()),
              static_cast<std::streamsize>(values.size() * sizeof(Element)));
    if constexpr (!is_int) {
      if (type == "F16") {
        for (Element& value : values) value = Element(static_cast<float>(std::bit_cast<wt::float16>(value)));
      }
    }
    return values;
  }

  wt::Device device_;
  std::map<std::string, Place> places_;
};
