#include "support/fixtures.hpp"

namespace {

class SpecText : public support::Test {
 protected:
  wt::Spec load(const std::string& toml) const {
    write("new/k.cu", "__global__ void k() {}");
    return wt::Spec::load(write("k.toml", toml));
  }
};

TEST_F(SpecText, SurvivesWindowsEditors) {
  for (const char* toml : {"\xEF\xBB\xBFsource = 'new\\k.cu'\r\nname = \"k#1\"\r\n",
                           "source = 'new/k.cu' # Ren\xE9's\rname =\u00A0'''k#1'''\r"}) {
    EXPECT_EQ(load(toml).options.name, "k#1");
  }
  EXPECT_EQ(load("source = 'new/k.cu'\r\nname = \"\"\"a\r\n\\\"\"\"#\"\"\"\"").options.name, "a\n\"\"\"#\"");
  EXPECT_EQ(load("source = 'new/k.cu'\n[defines]\n'\u00E9' = 1").options.defines.size(), 1);
  EXPECT_ERROR(FileError, load(R"(source = "new\k.cu")"), "k.toml:1", "write / for \\");
  EXPECT_ERROR(FileError, load(R"(source = ".\new.cu")"), "k.toml:1", "write / for \\");
  EXPECT_ERROR(FileError, load("# a\r\nsource = \u201Ck.cu\u201D"), "k.toml:2", "curly quotes");
}

TEST_F(SpecText, HasLimits) {
  const auto repeated = [](const std::string& part, int count) {
    std::string whole;
    while (count-- > 0) whole += part;
    return whole;
  };
  EXPECT_ERROR(FileError, load(std::string(2 << 20, '\n')), "1 MiB");
  EXPECT_ERROR(FileError, load(repeated("','.", 100'000) + "a = 1"), "k.toml:1", "16 dots");
  EXPECT_ERROR(FileError, load("key = " + repeated("[", 1000)), "k.toml:1", "depth");
  EXPECT_ERROR(FileError, load("[space]\nB = [" + repeated("0.5,", 5000) + "]"), "k.toml:2", "4096");
  EXPECT_ERROR(FileError, load("source = 'new'"), "k.toml:1", "not a regular file");
  EXPECT_ERROR(FileError, load("max_registers = 1e308"), "k.toml:1", "out of range");
  EXPECT_ERROR(FileError, load("[="), "k.toml:1");
}

}  // namespace
