// The policy alone, with no kernel, device or cache.

#include "policy/decision.hpp"

#include "options/method.hpp"
#include "support/fixtures.hpp"

namespace {

using Action = wt::Decision::Action;

wt::Situation situation_for(const wt::Options& options = {}) {
  wt::Situation situation{.code_of = [](const wt::Config&) { return wt::CodeState{.hash = "code"}; }};
  situation.wanted.kernel = "k";
  situation.wanted.device = "H100";
  situation.wanted.space = "space";
  situation.wanted.method = wt::method_of(options);
  return situation;
}

wt::StoredResult result_for(const wt::Options& options = {}, wt::Shelf shelf = wt::Shelf::cache) {
  wt::StoredResult result{.entry = situation_for(options).wanted, .shelf = shelf};
  result.entry.code = "code";
  result.entry.candidates.push_back({.config = result.entry.config = {{"V", 0}}});
  return result;
}

Action action_for(const std::vector<wt::StoredResult>& found, const wt::Situation& situation) {
  return wt::decide(found, situation).action;
}

TEST(Policy, AMissFollowsOnMissUnlessTuningIsAskedForOrImpossible) {
  wt::Situation situation = situation_for();
  for (const auto& [policy, action] : {std::pair{wt::OnMiss::tune, Action::tune},
                                       {wt::OnMiss::nearest, Action::borrow},
                                       {wt::OnMiss::background, Action::tune},
                                       {wt::OnMiss::error, Action::refuse}}) {
    situation.on_miss = policy;
    situation.request = wt::Request::launch;
    EXPECT_EQ(action_for({}, situation), action);
    EXPECT_EQ(wt::decide({}, situation).in_background, policy == wt::OnMiss::background);
    situation.request = wt::Request::tune;
    EXPECT_EQ(action_for({}, situation), Action::tune);
    EXPECT_FALSE(wt::decide({}, situation).in_background);
  }
  situation = situation_for();
  situation.is_capturing_graph = true;
  EXPECT_EQ(action_for({}, situation), Action::borrow);
  EXPECT_TRUE(wt::decide({}, situation).is_for_this_call);
  situation = situation_for();
  situation.has_source = false;
  EXPECT_EQ(action_for({}, situation), Action::borrow);
}

TEST(Policy, AWinnerFromAPartOfAGpuIsNotTheWholesOwn) {
  wt::Situation situation = situation_for();
  situation.wanted.sm_count = 132;
  for (const auto& [count, action] :
       {std::pair(20, Action::tune), {132, Action::use_stored}, {0, Action::use_stored}}) {
    wt::StoredResult result = result_for();
    result.entry.sm_count = count;
    EXPECT_EQ(action_for({result}, situation), action) << count;
    EXPECT_EQ(wt::Table::from_json(wt::Table({result.entry}).to_json()).entries().front().sm_count, count);
  }
  wt::StoredResult given = result_for({}, wt::Shelf::table);
  given.entry.sm_count = 20;
  EXPECT_THAT(wt::judge(given, situation).warning, testing::HasSubstr("H100 with 20 multiprocessors"));
}

TEST(Policy, ATableKeepsAWinnerForEachPartOfAGpu) {
  const auto entry_for = [](int sm_count, double time_us) {
    wt::TableEntry entry = result_for().entry;
    entry.sm_count = sm_count;
    entry.time_us = time_us;
    return entry;
  };
  // The first is from before tables had the count.
  wt::Table table({entry_for(0, 1), entry_for(132, 2), entry_for(20, 3)});
  table.add(entry_for(60, 4));
  table.add(entry_for(20, 5));
  table.update(wt::Table({entry_for(132, 6)}));
  const auto has_time = [](double time_us) { return testing::Field(&wt::TableEntry::time_us, time_us); };
  EXPECT_THAT(table.entries(), testing::ElementsAre(has_time(5), has_time(4), has_time(6)));
  EXPECT_EQ(table.find(entry_for(60, 0))->time_us, 4);
  EXPECT_EQ(table.find(entry_for(61, 0)), nullptr);
}

TEST(Policy, AStretchCutsOnlyThoseOfItsOwnPartOfAGpu) {
  const auto stretch = [](int sm_count, const char* range) {
    wt::TableEntry entry = result_for().entry;
    entry.sm_count = sm_count;
    entry.key = {{"n", range}};
    return entry;
  };
  wt::Table table({stretch(0, "1..100")});
  table.update(wt::Table({stretch(132, "51..200")}));
  table.update(wt::Table({stretch(20, "151..300")}));
  std::vector<std::string> ranges;
  for (const wt::TableEntry& entry : table.entries()) ranges.push_back(entry.key.find("n")->to_string());
  EXPECT_THAT(ranges, testing::UnorderedElementsAre("1..50", "51..200", "151..300"));
}

TEST(Policy, ASingleConfigurationIsTunedOnlyForItsReference) {
  for (const wt::Options& options :
       {wt::Options{}, wt::Options{.check = false, .reference = "r"}, wt::Options{.reference = "r"}}) {
    wt::Situation situation = situation_for(options);
    situation.has_one_configuration = true;
    EXPECT_EQ(action_for({}, situation),
              options.check && !options.reference.empty() ? Action::tune : Action::launch_only_one);
  }
}

TEST(Policy, EachChangeOfCheckHasItsAction) {
  const auto tolerance = [](wt::Tolerance given) {
    return wt::Options{.reference = "r", .tolerance = given};
  };
  const std::vector<std::tuple<wt::Options, wt::Options, Action>> cases{
      {{}, {}, Action::use_stored},
      {{}, {.check = false}, Action::use_stored},
      {{.check = false}, {}, Action::tune},
      {{}, {.reference = "r"}, Action::check_stored},
      {{.reference = "r"}, {}, Action::use_stored},
      {{.reference = "r"}, {.reference = "other"}, Action::check_stored},
      {tolerance({.relative = 0.1}), tolerance({.relative = 0.2}), Action::use_stored},
      {tolerance({.relative = 0.1}), tolerance({.relative = 0.01}), Action::check_stored},
      {tolerance({.relative = 0.1}), tolerance({}), Action::check_stored},
      {tolerance({.relative = 0.1, .absolute = 1}), tolerance({.relative = 0.2, .absolute = 0}),
       Action::check_stored},
      {tolerance({}), tolerance({.of_largest = 0.1}), Action::use_stored},
      {tolerance({.of_largest = 0.1}), tolerance({}), Action::check_stored},
      {{}, {.worker = true, .timeout = 5}, Action::use_stored},
  };
  for (const auto& [before, now, action] : cases) {
    for (const wt::Shelf shelf : {wt::Shelf::cache, wt::Shelf::table}) {
      EXPECT_EQ(action_for({result_for(before, shelf)}, situation_for(now)), action)
          << wt::method_of(before) << " -> " << wt::method_of(now);
    }
    EXPECT_EQ(action_for({result_for(before, wt::Shelf::bundle)}, situation_for(now)), Action::use_stored);
  }
}

TEST(Policy, AProgramFollowsATableWhereAnAssignmentGoesOnFromIt) {
  wt::StoredResult stored = result_for({}, wt::Shelf::table);
  stored.entry.space = "a smaller one";
  stored.entry.rejected = {{.config = {{"V", 1}}, .reason = wt::Reason::crash, .transient = true},
                           {.config = {{"V", 2}}, .reason = wt::Reason::crash, .code = "code"},
                           {.config = {{"V", 3}}, .reason = wt::Reason::crash, .code = "mended since"}};
  wt::Situation situation = situation_for();
  EXPECT_EQ(action_for({stored}, situation), Action::use_stored);
  situation.request = wt::Request::assignment;
  const wt::Decision decision = wt::decide({&stored, 1}, situation);
  EXPECT_EQ(decision.action, Action::tune);
  const wt::Outcome earlier = decision.earlier.value_or(wt::Outcome());
  ASSERT_EQ(earlier.rejected.size(), 1);
  EXPECT_EQ(earlier.rejected[0].config["V"], 2);
}

TEST(Policy, PrefersRealDataThenATableThenThisDeviceThenAFinishedSearch) {
  const auto changed = [](wt::Shelf shelf, const std::function<void(wt::TableEntry&)>& change) {
    wt::StoredResult result = result_for({}, shelf);
    change(result.entry);
    return result;
  };
  const auto chosen = [](const std::vector<wt::StoredResult>& found) {
    return wt::decide(found, situation_for()).index;
  };
  const wt::StoredResult cached = result_for();
  const wt::StoredResult tabled = result_for({}, wt::Shelf::table);
  const wt::StoredResult elsewhere = changed(wt::Shelf::table, [](auto& entry) { entry.device = "H200"; });
  EXPECT_EQ(chosen({changed(wt::Shelf::table, [](auto& entry) { entry.made_up_indices = true; }), cached}),
            1);
  EXPECT_EQ(chosen({changed(wt::Shelf::table, [](auto& entry) { entry.code = "old"; }), cached}), 1);
  EXPECT_EQ(chosen({elsewhere, cached}), 0);
  EXPECT_EQ(chosen({elsewhere, tabled}), 1);
  EXPECT_EQ(chosen({changed(wt::Shelf::cache, [](auto& entry) { entry.space = ""; }), cached}), 1);
}

}  // namespace
