// ".." after a symbolic link leads to the parent of its target.

#include "cli/command_test.hpp"

namespace {

class LinkedFolders : public support::CommandTest {
 protected:
  /// The project links to the real specs, and has other headers where ".." would lead without the link.
  LinkedFolders() {
    write("real/src/k.cu",
          support::fresh("#include \"v.h\"\n#include <w.h>\n__global__ void k(int* y) { *y = v + w; }"));
    write("real/src/v.h", "constexpr int v = 5;");
    write("real/include/w.h", "constexpr int w = 10;");
    write("project/src/v.h", "constexpr int v = 6;");
    write("project/include/w.h", "constexpr int w = 20;");
    write("real/specs/k.toml",
          "source = '../src/k.cu'\ninclude_dirs = '../include'\ngrid = 1\n"
          "arguments = { y = { size = 1, fill = 0 } }");
    std::filesystem::create_directory_symlink("../real/specs", folder() / "project/specs");
  }

  [[nodiscard]] int result_of(const std::string& input,
                              const std::vector<std::string>& environment = {}) const {
    const support::Finished finished = run({"run", input, "--save", "y=y.npy"}, environment);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return wt::load_npy(folder() / "y.npy").to_vector<int>().at(0);
  }
};

TEST_P(LinkedFolders, ASpecFindsWhatLiesBesideIt) { EXPECT_EQ(result_of("project/specs/k.toml"), 15); }

TEST_P(LinkedFolders, ASourceKeepsItsFolder) {
  EXPECT_EQ(wt::read(folder() / "project/specs/./../src/k.cu").path(), canonical(folder()) / "real/src/k.cu");
  EXPECT_EQ(wt::Source("", folder() / "project/src/../specs/k.cu").path(), folder() / "project/specs/k.cu");
}

TEST_P(LinkedFolders, ACaptureKeepsTheHeadersThatWereCompiled) {
  write("real/specs/near.cu",
        support::fresh("#include \"../src/v.h\"\n__global__ void k(int* y) { *y = v; }"));
  write("real/specs/near.toml", "source = 'near.cu'\ngrid = 1\narguments = { y = { size = 1, fill = 0 } }");
  EXPECT_EQ(result_of("project/specs/near.toml", {"WARPTUNE_CAPTURE=near.wtc"}), 5);
  EXPECT_EQ(result_of("near.wtc"), 5);
}

ON_EACH_DEVICE(LinkedFolders);

}  // namespace
