#include "tables.hpp"

namespace {

using support::sample_entry;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Report : public support::TablesTest {
 protected:
  [[nodiscard]] std::string page_of(std::vector<wt::TableEntry> entries) const {
    save("t.json", std::move(entries));
    const support::Finished finished = run({"report", "t.json", "-o", "report.html"});
    EXPECT_EQ(finished.status, 0) << finished.err;
    return read("report.html");
  }
};

wt::TableEntry entry_with_text(const std::string& text) {
  wt::TableEntry entry = sample_entry(1);
  entry.kernel = entry.implementation = entry.device = entry.arch = entry.driver = entry.compiler = text;
  entry.identity = entry.rejected[0].detail = text;
  entry.defines = entry.key = entry.config = entry.candidates[0].config = {{text, text}};
  entry.rejected[0].config = {{text, text + "2"}, {text + "3", text}};
  return entry;
}

constexpr const char* markup =
    R"(<i>"'></pre></title></svg><script>document.title = 'ran'</script><img src=x>)";

TEST_F(Report, ShowsSpeedGainEffectsAndRejections) {
  wt::TableEntry entry = sample_entry(1);
  EXPECT_THAT(page_of({entry}),
              AllOf(HasSubstr("<b>10 us</b>"), HasSubstr("<b>2.00×</b>"), HasSubstr("<h4>BLOCK</h4>"),
                    HasSubstr(">50%<"), HasSubstr("<code>ITEMS=2</code>"), HasSubstr("error: not 96")));
  entry.bytes = 2e7;
  EXPECT_THAT(page_of({entry}), HasSubstr("<b>2000 GB/s</b>"));
  entry.flops = 3e9;
  EXPECT_THAT(page_of({entry}), HasSubstr("<b>300 TFLOP/s</b>"));
}

TEST_F(Report, SaysWhyAGainIsUnknown) {
  std::vector entries{sample_entry(1), sample_entry(2), sample_entry(3)};
  entries[0].default_config = entries[0].rejected[0].config;
  entries[1].default_config.set("BLOCK", 7);
  entries[2].default_config = {};
  EXPECT_THAT(page_of(entries), AllOf(HasSubstr("default rejected"), HasSubstr("default not measured"),
                                      HasSubstr("default not recorded")));
}

TEST_F(Report, CopesWithLittleData) {
  EXPECT_THAT(page_of({}), HasSubstr("no entries"));
  wt::TableEntry bare;
  bare.kernel = "bare";
  wt::TableEntry untimed = sample_entry(1, 0);
  untimed.flops = 1;
  EXPECT_THAT(page_of({bare, untimed}), AllOf(HasSubstr("(no key)"), HasSubstr("(nothing tuned)"),
                                              Not(ContainsRegex("\\b(nan|inf)\\b"))));
}

TEST_F(Report, JoinsTablesAndOverwritesNone) {
  save("a.json", {sample_entry(1)});
  save("b.json", {sample_entry(1), sample_entry(2)});
  EXPECT_THAT(run({"report", "a.json", "b.json", "-o", "r.html", "--json"}).out, HasSubstr("\"entries\": 2"));
  EXPECT_NE(run({"report", "a.json", "b.json", "-o", "b.json"}).status, 0);
  EXPECT_EQ(wt::Table::load(folder() / "b.json").entries().size(), 2);
}

TEST_F(Report, StopsGrowingWithTheKeysAndSaysSo) {
  const auto page_with = [&](int keys) {
    std::vector<wt::TableEntry> entries;
    entries.reserve(keys);
    for (int n = 0; n < keys; ++n) entries.push_back(sample_entry(n, 10 + n));
    return page_of(std::move(entries));
  };
  const std::string large = page_with(1000);
  EXPECT_THAT(large, AllOf(HasSubstr("all 1000 keys, but only 40"), HasSubstr("n=999")));
  EXPECT_LT(large.size(), page_with(100).size() * 11 / 10);
}

TEST_F(Report, EscapesAllTextAndNeedsNoOtherFile) {
  EXPECT_THAT(page_of({entry_with_text(markup + std::string("\x1b")), sample_entry(1)}),
              AllOf(HasSubstr("default-src 'none'"), HasSubstr("&lt;script&gt;"),
                    Not(ContainsRegex("<script|<img|<i>|\x1b|url\\(|https?:|href=\"[^#]"))));
}

TEST_F(Report, ABrowserShowsMarkupAsText) {
  if (support::run_program({"sh", "-c", "command -v chromium"}, folder()).status != 0)
    GTEST_SKIP() << "chromium is not installed";
  ASSERT_THAT(page_of({entry_with_text(markup), sample_entry(1)}), HasSubstr("</html>"));
  const support::Finished browser = support::run_program(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
       "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
       "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + (folder() / "profile").string(),
       "--dump-dom", "file://" + (folder() / "report.html").string()},
      folder(), {"HOME=" + folder().string()});
  ASSERT_EQ(browser.status, 0) << browser.err;
  EXPECT_THAT(browser.out,
              AllOf(HasSubstr("<title>Tuning report: t.json</title>"),
                    HasSubstr("<pre>&lt;i&gt;\"'&gt;&lt;/pre&gt;"), Not(ContainsRegex("<script|<img|<i>"))));
}

}  // namespace
