#include <warptune/shapes.hpp>

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Shapes : public support::Test {
 protected:
  std::vector<wt::Config> load(const std::string& content,
                               const std::vector<std::string>& names = {"M", "N", "alpha"}) const {
    return wt::load_shapes(write("s.csv", content), names);
  }
};

std::string utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

TEST_F(Shapes, AreTheSameHoweverTheyWereSaved) {
  const std::vector<wt::Config> expected{{{"M", 64}, {"N", 1024}}, {{"M", 1}, {"N", 8}}};
  for (const std::string& content : std::vector<std::string>{
           "M,N\n64,1024\n1,8",
           "\xEF\xBB\xBFM,N\r\n64,1024\r\n1,8\r\n",
           utf16("M\tN\r\n64\t1024\r\n1\t8\r\n"),
           "M;N\r64;1024\r1;8\r",
           "sep=;\nM;N\n64,0;1024\n1;8\n",
           "sep=|\nM|N\n64|1024\n1|8\n",
           " n , m \n 1024 ,\u00A064\n\n,\n8,1\n\n",
           "\"M\",\"N\"\n\"64\", \"1024\" \n+1,008.00\n",
           "M,N,\n64.0,1.024E+03,\n1e0,8,,\n",
           ",layer,M,note,N\n0,\"q, k\",64,\"a \"\"wide\"\"\r\none; too\",1024\n1,5\" disk,1,,8\n",
           "Sizes of M, N\nexported;2024\n\nM;N\n64;1024\n1;8\n",
       }) {
    EXPECT_EQ(load(content), expected) << content;
  }
  EXPECT_EQ(warnings(), "");
}

TEST_F(Shapes, HoldFractionsAndBools) {
  const auto alpha = [this](const std::string& content) { return load(content).at(0)["alpha"]; };
  EXPECT_EQ(alpha("alpha\n0.125"), wt::Value(0.125));
  EXPECT_EQ(alpha("M;alpha\n1;-0,125"), wt::Value(-0.125));
  EXPECT_EQ(alpha("M,alpha\n1,\"2,5\""), wt::Value(2.5));
  EXPECT_EQ(alpha("alpha\n1.1250"), wt::Value(1.125));
  EXPECT_EQ(alpha("M;alpha\n1;\u22121\u00A0024,5"), wt::Value(-1024.5));
  EXPECT_EQ(alpha("alpha\nTRUE"), wt::Value(true));
  EXPECT_EQ(alpha("alpha\n9007199254740993"), wt::Value(9007199254740993));
}

TEST_F(Shapes, AnExactNameWins) {
  EXPECT_THAT(load("N,n\n1,2", {"n", "N"}), ElementsAre(wt::Config{{"N", 1}, {"n", 2}}));
  EXPECT_THAT(load("n\n2", {"N", "n"}), ElementsAre(wt::Config{{"n", 2}}));
  EXPECT_THAT(load("n,N\n1,2"), ElementsAre(wt::Config{{"N", 2}}));
  EXPECT_THAT(warnings(), HasSubstr("the column 'n' is left out"));
  EXPECT_ERROR(FileError, load("LDA\n1", {"lda", "ldA"}), "s.csv:1", "ldA or lda");
}

TEST_F(Shapes, WarnOfAColumnThatNearlyHasAnUnusedName) {
  EXPECT_THAT(load("M,alhpa,N (columns),model\n1,2,3,x"), ElementsAre(wt::Config{{"M", 1}}));
  EXPECT_THAT(warnings(), HasSubstr("s.csv:1: the column 'alhpa' is left out; did you mean 'alpha'?"));
  EXPECT_THAT(warnings(), HasSubstr("'N (columns)' is left out; did you mean 'N'?"));
  EXPECT_THAT(warnings(), testing::Not(HasSubstr("model")));
}

TEST_F(Shapes, RefuseWhatIsAmbiguous) {
  EXPECT_ERROR(FileError, load("M,N\n1,\"1,024\""), "s.csv:2", "N is '1,024'", "write 1024 or 1.0240");
  EXPECT_ERROR(FileError, load("M;N\n1;1.024"), "s.csv:2", "'1.024'");
  EXPECT_ERROR(FileError, load("M\n\n1.000"), "s.csv:3", "'1.000'");
  EXPECT_ERROR(FileError, load("M\n1,512"), "s.csv:2", "'1,512' has 2 cell(s)");
  EXPECT_ERROR(FileError, load("M,N,note\n1,024,8"), "s.csv:2", "'1,024' could be one number or two");
  EXPECT_ERROR(FileError, load("M,N,\n1,512,8"), "s.csv:2", "header has 2");
  EXPECT_ERROR(FileError, load("M,N\n1"), "s.csv:2", "one for each column");
  EXPECT_ERROR(FileError, load("M,N,M\n1,2,3"), "s.csv:1", "two columns give M");
  EXPECT_ERROR(FileError, load("M,N,note\r\n1,2,\"a\r\nb\"\r\n1,,c"), "s.csv:4", "N is empty");
  for (const std::string cell : {"4k", "nan", "inf", "1 024", "1.048.576", "1e400", "99999999999999999999"})
    EXPECT_ERROR(FileError, load("M;N\n1;" + cell), "s.csv:2", "N is '" + cell + "'");
  EXPECT_ERROR(FileError, load("1,2\nM,N\n3,4"), "s.csv:1", "move the header up");
  EXPECT_ERROR(FileError, load("M,note\n1,\"big\n2,\"small\""), "s.csv:2", "not closed");
}

TEST_F(Shapes, RefuseTotals) {
  EXPECT_ERROR(FileError, load("name,M\na,1\nTotal:,1"), "s.csv:3", "'Total:'");
  EXPECT_ERROR(FileError, load("M,N\n1,2\n3,4\n5,6\n9,12\n"), "s.csv:5", "sum of the others");
  EXPECT_EQ(load("M\n128\n256\n384").size(), 3);
}

TEST_F(Shapes, RefuseOtherFilesAndHugeOnes) {
  EXPECT_ERROR(FileError, load(""), "s.csv:1", "M, N, alpha");
  EXPECT_ERROR(FileError, load("64,64\n"), "no header");
  EXPECT_ERROR(FileError, load("M,N\n"), "no shape");
  EXPECT_ERROR(FileError, load(std::string("PK\3\4\0", 5)), "save it as CSV");
  EXPECT_ERROR(FileError, load("M\n1" + std::string(20'000, ',')), "s.csv:2", "16384 cells");
  EXPECT_ERROR(FileError, load(std::string(5 << 20, '\n')), "4 MiB");
}

}  // namespace
