// Each row of the option table says the truth about its option.

#include "options/option_table.hpp"

#include <nlohmann/json.hpp>

#include "bundle/bundled_kernel.hpp"
#include "capture/records.hpp"
#include "options/identity.hpp"
#include "options/method.hpp"
#include "options/option_json.hpp"
#include "support/fixtures.hpp"

namespace {

/// A line of a spec for each option, which changes it.
const std::map<std::string, std::string> changes{
    {"name", "name = 'other'"},
    {"defines", "defines = { A = 1 }"},
    {"num_warps", "num_warps = 2"},
    {"block", "block = 64"},
    {"space", "space = { B = [1, 2] }"},
    {"key", "key = 'n'"},
    {"on_miss", "on_miss = 'error'"},
    {"keys_kept", "keys_kept = 5"},
    {"grid", "grid = 2"},
    {"shared_bytes", "shared_bytes = 8"},
    {"cluster", "cluster = 2"},
    {"cooperative", "cooperative = true"},
    {"pdl", "pdl = true"},
    {"tensors", "tensors = { x = { shape = 'n' } }"},
    {"extents", "extents = { x = 'n' }"},
    {"defaults", "defaults = { n = 1 }"},
    {"tensor_maps", "tensor_maps = { m = { memory = 'x', shape = 8, box = 8 } }"},
    {"workspaces", "workspaces = { w = { bytes = 8 } }"},
    {"specialize", "specialize = { N = 'n' }"},
    {"stages", "stages = [{ kernel = 'first' }]"},
    {"implementations", "implementations = [{ name = 'one' }]"},
    {"signature", "signature = 'int n'"},
    {"include_dirs", "include_dirs = 'headers'"},
    {"flags", "flags = '-O2'"},
    {"max_registers", "max_registers = 64"},
    {"compiler", "compiler = 'llvm'"},
    {"line_info", "line_info = true"},
    {"keep", "keep = 'kept'"},
    {"check", "check = false"},
    {"reference", "reference = 'plain'"},
    {"tolerance", "tolerance = { absolute = 0.5 }"},
    {"clear_l2", "clear_l2 = false"},
    {"search", "search = { budget = 3 }"},
    {"worker", "worker = true"},
    {"timeout", "timeout = 3"},
    {"flops", "flops = 'n'"},
    {"bytes", "bytes = 'n'"},
    {"retune", "retune = true"},
    {"reproducible", "reproducible = true"},
    {"same_bits", "same_bits = 1"},
    {"rounds", "rounds = 'n'"},
    {"pretuned", "pretuned = 'times'"},
    {"launcher", "launcher = 'run'"},
    {"compare", ""},
    {"objective", "objective = 'energy'"},
    {"assume", "assume = 'n % 4 == 0'"},
};

class OptionRows : public support::Test {
 protected:
  [[nodiscard]] wt::Spec spec_with(const std::string& line) const {
    write("k.cu", "__global__ void k(int* x, int n) {}");
    return wt::Spec::load(write("k.toml", "source = 'k.cu'\n" + line));
  }
};

/// What a file gives back is written again, so that an option which is written but not read shows too.
std::string in_a_bundle(const wt::Spec& spec) {
  return nlohmann::json(nlohmann::json(spec.options).get<wt::Options>()).dump();
}
std::string in_a_capture(const wt::Spec& spec) {
  return wt::encode_capture(wt::decode_capture(wt::encode_capture({{.options = spec.options}}), "capture"));
}
std::string identity_in_a_table(const wt::Spec& spec) {
  const wt::Definition definition(spec.source, spec.options);
  return wt::identity_of(definition, definition.implementations.front());
}

TEST_F(OptionRows, SayWhereEachIsStoredAndWhatItInvalidates) {
  const wt::Spec plain = spec_with("");
  const auto expect_true_of = [&](const std::string& name, wt::Stored stored, wt::Invalidates invalidates) {
    SCOPED_TRACE(name);
    wt::Spec spec = spec_with(changes.at(name));
    if (name == "compare") spec.options.compare = [](const auto&...) { return true; };
    EXPECT_EQ(in_a_bundle(spec) != in_a_bundle(plain), stored == wt::Stored::bundles);
    EXPECT_EQ(in_a_capture(spec) != in_a_capture(plain), stored != wt::Stored::nowhere);
    EXPECT_EQ(std::ranges::count(wt::needed_features(spec.options), name, &wt::NeededFeature::name),
              stored == wt::Stored::bundles ? 1 : 0);
    EXPECT_EQ(identity_in_a_table(spec) != identity_in_a_table(plain),
              invalidates == wt::Invalidates::identity);
    EXPECT_EQ(wt::identity_of(spec.options.space, spec.options.search) !=
                  wt::identity_of(plain.options.space, plain.options.search),
              invalidates == wt::Invalidates::search);
    EXPECT_EQ(wt::method_of(spec.options) != wt::method_of(plain.options),
              invalidates >= wt::Invalidates::check);
  };
  wt::for_each_option<wt::Options>(
      [&](const auto& row) { expect_true_of(row.name, row.stored, row.invalidates); });
}

TEST_F(OptionRows, AreTheFeaturesThatABundleListsAndARuntimeMustKnow) {
  const auto bundle_of = [&](const std::string& line, const char* arch = "cpu") {
    return spec_with("grid = 1\n" + line).kernel().bundle({.archs = {arch}});
  };
  const auto text_of = [](const wt::Bundle& bundle) {
    return std::string(reinterpret_cast<const char*>(bundle.bytes().data()), bundle.bytes().size());
  };
  EXPECT_THAT(text_of(bundle_of("on_miss = 'nearest'", "sm_80")), testing::StartsWith("warptune-bundle 1 "));
  EXPECT_THAT(text_of(bundle_of("on_miss = 'error'", "sm_80")), testing::StartsWith("warptune-bundle 2 "));

  // The first release would not know that it has to refuse misses.
  const wt::Bundle strict = bundle_of("on_miss = 'error'");
  EXPECT_THAT(text_of(strict), testing::StartsWith("warptune-bundle 2 "));
  EXPECT_THAT(strict.contents().at(0).features, testing::IsSupersetOf({"grid", "on_miss"}));
  const wt::Device cpu = wt::Device::cpu();
  EXPECT_ERROR(TuningError, wt::Kernel::load(strict)(cpu.stream(), wt::Buffer<int>(cpu, 1), 1),
               "on_miss is error");
  EXPECT_ERROR(TuningError,
               wt::Kernel::load(wt::Bundle::join({strict}))(cpu.stream(), wt::Buffer<int>(cpu, 1), 1),
               "on_miss is error");

  const auto container = std::make_shared<const wt::Container>(
      std::make_shared<const std::string>(text_of(strict)), wt::bundle_format, "k.wtb");
  wt::BundleListing later = wt::list_bundle(*container).at(0);
  later.features.emplace_back("stages.teleport");
  EXPECT_ERROR(FileError, wt::decode_kernel(container, later), "k.wtb", "'stages.teleport'",
               "this release lacks");
}

}  // namespace
