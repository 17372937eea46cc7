#include "support/fixtures.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

namespace support {
namespace {

namespace fs = std::filesystem;

fs::path make_folder() {
  std::string name = fs::temp_directory_path() / "warptune-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create a temporary folder");
  return name;
}

std::vector<char*> to_pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void require_gpu() {
  if (wt::Device::cuda_count() != 0) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only main sets variables
  ASSERT_EQ(std::getenv("WARPTUNE_TEST_NEEDS_GPU"), nullptr) << "there is no GPU";
  GTEST_SKIP() << "there is no GPU";
}

}  // namespace

Test::Test() : folder_(make_folder()) {
  wt::set_warning_handler([this](std::string_view message) {
    const std::scoped_lock lock(mutex_);
    warnings_.append(message).push_back('\n');
  });
}

Test::~Test() {
  wt::set_warning_handler({});
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Test::warnings() const {
  const std::scoped_lock lock(mutex_);
  return warnings_;
}

fs::path Test::write(const std::string& name, const std::string& content) const {
  fs::create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name, std::ios::binary) << content;
  return folder_ / name;
}

void DeviceTest::SetUp() {
  if (GetParam() == "cuda") require_gpu();
}

void GpuTest::SetUp() { require_gpu(); }

void HopperTest::SetUp() {
  require_gpu();
  if (wt::Device::cuda_count() != 0 && device().info().compute_capability != 90)
    GTEST_SKIP() << "there is no Hopper GPU";
}

std::string fresh(const std::string& source) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return source + "\n// " + test.test_suite_name() + "." + test.name() + "\n";
}

bool has_compiler(const std::string& name) {
  return std::ranges::any_of(wt::examine_installation(), [&](const wt::Diagnosis& each) {
    return each.topic == name && each.state == wt::Diagnosis::State::good;
  });
}

std::string read_text(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

Finished run_program(const std::vector<std::string>& command, const fs::path& folder,
                     const std::vector<std::string>& environment) {
  const fs::path logs = make_folder();
  std::vector<std::string> words{"env", "--chdir", folder};
  for (const std::string& word : command)
    words.push_back(word == "/proc/self/exe" ? fs::read_symlink(word).string() : word);
  std::vector<std::string> variables = environment;
  for (char** each = environ; *each != nullptr; ++each) variables.emplace_back(*each);
  // Of two values for a name, some readers take the first and some the last.
  std::set<std::string> names;
  std::erase_if(variables, [&](const std::string& each) {
    // A test that starts itself again would land in another shard.
    return each.starts_with("GTEST_SHARD_INDEX=") || each.starts_with("GTEST_TOTAL_SHARDS=") ||
           !names.insert(each.substr(0, each.find('='))).second;
  });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (logs / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (logs / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = 0;
  const bool started = posix_spawnp(&child, words[0].c_str(), &actions, nullptr, to_pointers(words).data(),
                                    to_pointers(variables).data()) == 0;
  posix_spawn_file_actions_destroy(&actions);
  if (started) waitpid(child, &status, 0);
  Finished finished{.status = started && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                    .out = read_text(logs / "out"),
                    .err = read_text(logs / "err")};
  fs::remove_all(logs);
  return finished;
}

// NOLINTNEXTLINE(concurrency-mt-unsafe): only main sets variables
fs::path cache_folder() { return std::getenv("WARPTUNE_CACHE"); }

fs::path prefix() { return wt::data_folder().parent_path().parent_path(); }

}  // namespace support

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet
int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  // Death tests start argv[0], which is only a name if the program was found on PATH.
  std::string self = fs::canonical("/proc/self/exe");
  argv[0] = self.data();
  testing::InitGoogleTest(&argc, argv);
  // A death test starts this program anew, since CUDA does not survive a fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("RC_PARAMS", "seed=20260101 max_success=300", 0);
  if (std::getenv("WARPTUNE_TEST_IS_CHILD") != nullptr) return RUN_ALL_TESTS();

  // Each run has an empty cache, but may share the precompiled preludes, which take seconds to make.
  const fs::path cache = support::make_folder();
  if (const char* preludes = std::getenv("WARPTUNE_TEST_PRELUDES")) {
    fs::create_directories(preludes);
    fs::create_directory_symlink(preludes, cache / "preludes");
  }
  setenv("WARPTUNE_CACHE", cache.c_str(), 1);
  setenv("WARPTUNE_TEST_IS_CHILD", "1", 1);
  const int status = RUN_ALL_TESTS();
  // A compile in the background may still be writing to it.
  std::error_code ignored;
  fs::remove_all(cache, ignored);
  return status;
}
// NOLINTEND(concurrency-mt-unsafe)
