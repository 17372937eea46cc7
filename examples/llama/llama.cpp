// Generates token ids with a Llama, in a CUDA graph. Built with a bundle, it needs no compiler.
//
//   cmake -B build && cmake --build build
//   build/llama MODEL_FOLDER --save-bundle llama.wtb             # tunes
//   cmake -B build -DBUNDLE=$PWD/llama.wtb && cmake --build build
//   build/llama MODEL_FOLDER --prompt "1 504 3575 282" --new 20

#include <chrono>
#include <iostream>
#include <iterator>
#include <sstream>
#include <warptune/shipped.hpp>

#include "model.hpp"

#if __has_include("llama_bundle.hpp")
#include "llama_bundle.hpp"

wt::Kernel load_kernels() {
  const wt::Bundle bundle = wt::Bundle::from_bytes(llama_bundle());
  wt::use_for_shipped(bundle);
  return wt::Kernel::load(bundle, "advance");
}
#else
wt::Kernel load_kernels() {
  // `gemm` would otherwise follow its estimates.
  wt::set_default_on_miss(wt::OnMiss::tune);
  return wt::Kernel(advance_source, {.num_warps = 8, .grid = {1}});
}
#endif

int main(int count, char** words) try {
  std::map<std::string, std::string> flags{
      {"--prompt", "0"},     {"--new", "16"},      {"--context", "4096"}, {"--temperature", "0"},
      {"--top-k", "0"},      {"--top-p", "1"},     {"--seed", "0"},       {"--device", "best"},
      {"--save-bundle", ""}, {"--save-logits", ""}};
  std::string usage = "usage: llama MODEL_FOLDER";
  for (const auto& [flag, value] : flags) usage += " [" + flag + " " + (value.empty() ? "FILE" : value) + "]";
  if (count % 2 != 0) throw std::runtime_error(usage);
  for (int index = 2; index < count; index += 2) {
    if (!flags.contains(words[index])) throw std::runtime_error(usage);
    flags[words[index]] = words[index + 1];
  }
  std::istringstream text(flags["--prompt"]);
  const std::vector<int> prompt{std::istream_iterator<int>(text), {}};
  const int given = static_cast<int>(prompt.size());
  const int context = std::stoi(flags["--context"]);
  const int wanted = std::stoi(flags["--new"]);
  if (!text.eof() || given == 0 || wanted < 0 || wanted > context - given || context <= Llama::chunk)
    throw std::runtime_error(
        "the prompt is ids with spaces between, and must fit a context of over 64 with the new ones");
  const wt::SampleOptions sampling{.temperature = std::stof(flags["--temperature"]),
                                   .top_k = std::stoi(flags["--top-k"]),
                                   .top_p = std::stof(flags["--top-p"]),
                                   .seed = std::stoll(flags["--seed"])};

  const wt::Device device = wt::Device::parse(flags["--device"]);
  const wt::OwnedStream stream = device.create_stream();
  const Checkpoint checkpoint(words[1], device);
  const wt::Kernel advance = load_kernels();
  Llama llama(checkpoint, advance, stream, context);

  // A step of each size, at the context's end, tunes or loads every kernel.
  llama.start(prompt, context - Llama::chunk - 1);
  if (given >= Llama::chunk || !flags["--save-bundle"].empty()) llama.step(Llama::chunk, sampling);
  llama.step(1, sampling);
  if (!flags["--save-bundle"].empty()) {
    std::vector<wt::Bundle> bundles{advance.bundle()};
    for (const wt::Kernel& kernel : wt::shipped_in_use()) bundles.push_back(kernel.bundle());
    wt::Bundle::join(bundles).save(flags["--save-bundle"]);
  }

  llama.start(prompt);
  const wt::Graph one_token(stream, [&] { llama.step(1, sampling); });
  for (int chunk = 0; chunk < given / Llama::chunk; ++chunk) llama.step(Llama::chunk, sampling);
  for (int token = 0; token < given % Llama::chunk; ++token) one_token.replay();
  stream.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int token = 0; token < wanted; ++token) one_token.replay();
  const std::vector<int> tokens = llama.tokens.to_host();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

  std::copy_n(tokens.begin() + given, wanted, std::ostream_iterator<int>(std::cout, " "));
  std::cout << '\n';
  if (wanted > 0) std::cerr << taken.count() / wanted << " ms for each token\n";
  if (!flags["--save-logits"].empty()) {
    const std::vector<wt::bfloat16> logits = llama.logits.to_host();
    const auto bytes = std::as_bytes(std::span(logits));
    wt::save_npy(flags["--save-logits"],
                 {wt::dtype::bf16, {std::ssize(logits)}, {bytes.begin(), bytes.end()}});
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
