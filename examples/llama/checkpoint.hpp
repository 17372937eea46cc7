// A folder as Hugging Face keeps it: config.json, and the weights in one or more .safetensors files.
#pragma once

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

  /// The named tensors one after another, which must come to `count` values.
  [[nodiscard]] Values load(const std::vector<std::string>& names, std::int64_t count) const {
    std::vector<wt::bfloat16> values;
    for (const std::string& name : names) {
      if (!has(name)) throw std::runtime_error("the checkpoint has no " + name);
      const auto& [file, start, entry] = places_.at(name);
      const std::array<std::uint64_t, 2> range = entry.at("data_offsets");
      const std::uint64_t own = (range[1] - range[0]) / sizeof(wt::bfloat16);
      if (entry.at("dtype") != "BF16" || own > count - values.size())
        throw std::runtime_error(name + " is not bfloat16, or is larger than config.json says");
      values.resize(values.size() + own);
      open(file)
          .seekg(static_cast<std::streamoff>(start + range[0]))
          .read(reinterpret_cast<char*>(values.data() + values.size() - own),
                static_cast<std::streamsize>(own * sizeof(wt::bfloat16)));
    }
    if (std::ssize(values) != count) throw std::runtime_error(names[0] + " is smaller than config.json says");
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

  wt::Device device_;
  std::map<std::string, Place> places_;
};
