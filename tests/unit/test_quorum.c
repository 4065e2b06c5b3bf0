/* When a run has the agents that it needs, waits for more, or gives up. */
#include "common/text.h"
#include "coordinator/run/quorum.h"
#include "tests/unit/support.h"

enum {
    WAIT_MS = 10000,
    MAX_CHECKS = 5,
};

static const int64_t BEGAN_NS = 1000 * SECOND_NS;

static const char *const STATUS_NAMES[] = {
    [QUORUM_MET] = "met",
    [QUORUM_SETTLING] = "settling",
    [QUORUM_SHORT] = "short",
    [QUORUM_FAILED] = "failed",
};

/* Free agents, all in the run's regions. */
#define FREE(count) .free_anywhere = (count), .free_in_regions = (count)

struct check {
    int64_t at_ms; /* since the wait began; 0 ends a list */
    struct agent_counts counts;
    enum quorum_status want;
};

struct scenario {
    const char *name;
    struct quorum quorum;
    struct check checks[MAX_CHECKS];
};

static struct quorum begin_wait(struct quorum quorum)
{
    quorum.began_ns = BEGAN_NS;
    quorum.deadline_ns = BEGAN_NS + WAIT_MS * MILLISECOND_NS;
    return quorum;
}

static void play(const struct scenario *scenario)
{
    struct quorum quorum = begin_wait(scenario->quorum);
    for (size_t i = 0; i < MAX_CHECKS && scenario->checks[i].at_ms > 0; i++) {
        const struct check *check = &scenario->checks[i];
        struct reason shortfall;
        enum quorum_status got = quorum_check(&quorum, check->counts,
                                              BEGAN_NS + check->at_ms * MILLISECOND_NS, &shortfall);
        if (got != check->want)
            fail_msg("%s: at %lld ms it is %s, not %s", scenario->name, (long long)check->at_ms,
                     STATUS_NAMES[got], STATUS_NAMES[check->want]);
    }
}

TEST(a_run_typed_by_hand_waits_for_its_agents_to_dial_in)
{
    static const struct scenario scenarios[] = {
        {"a stated number is met at once",
         {.wanted = 2},
         {{1, {FREE(1)}, QUORUM_SHORT}, {2, {FREE(2)}, QUORUM_MET}}},
        {"more than the stated number will do", {.wanted = 2}, {{1, {FREE(3)}, QUORUM_MET}}},
        {"too few by the deadline fail",
         {.wanted = 2},
         {{9999, {FREE(1)}, QUORUM_SHORT}, {10000, {FREE(1)}, QUORUM_FAILED}}},
        {"all that there are is at least one",
         {.wanted = 0},
         {{1, {FREE(0)}, QUORUM_SHORT}, {10000, {FREE(0)}, QUORUM_FAILED}}},
        {"the first agent gives others one round of dialling",
         {.wanted = 0},
         {{1000, {FREE(1)}, QUORUM_SETTLING},
          {3999, {FREE(2)}, QUORUM_SETTLING},
          {4000, {FREE(2)}, QUORUM_MET}}},
        {"that round starts again if every agent leaves",
         {.wanted = 0},
         {{1000, {FREE(1)}, QUORUM_SETTLING},
          {2000, {FREE(0)}, QUORUM_SHORT},
          {3000, {FREE(1)}, QUORUM_SETTLING},
          {5999, {FREE(1)}, QUORUM_SETTLING},
          {6000, {FREE(1)}, QUORUM_MET}}},
        {"the deadline cuts that round short",
         {.wanted = 0},
         {{9000, {FREE(1)}, QUORUM_SETTLING}, {10000, {FREE(1)}, QUORUM_MET}}},
        {"a missing region is waited for until the deadline",
         {.wanted = 0},
         {{1, {FREE(1), .missing_region = "eu"}, QUORUM_SHORT},
          {9999, {FREE(1), .missing_region = "eu"}, QUORUM_SHORT},
          {10000, {FREE(1), .missing_region = "eu"}, QUORUM_FAILED}}},
        {"once the stated number is in, a missing region gets only one round",
         {.wanted = 2},
         {{1000, {FREE(2), .missing_region = "eu"}, QUORUM_SHORT},
          {4000, {FREE(2), .missing_region = "eu"}, QUORUM_FAILED}}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(scenarios); i++)
        play(&scenarios[i]);
}

TEST(a_standing_fleet_waits_only_for_agents_that_are_busy_or_missing)
{
    static const struct scenario scenarios[] = {
        {"a scheduled run that had no agent gives the others time to come back with the first",
         {.is_standing_fleet = true, .allows_missing_regions = true},
         {{1, {FREE(0)}, QUORUM_SHORT},
          {5000, {FREE(1)}, QUORUM_SETTLING},
          {8000, {FREE(3)}, QUORUM_MET}}},
        {"those that are there start at once",
         {.is_standing_fleet = true},
         {{1, {FREE(1)}, QUORUM_MET}}},
        {"a busy agent is waited for",
         {.is_standing_fleet = true},
         {{1, {FREE(1), .unready_in_regions = 1}, QUORUM_SETTLING}, {2, {FREE(2)}, QUORUM_MET}}},
        {"a busy agent gets only one round",
         {.is_standing_fleet = true},
         {{1000, {FREE(1), .unready_in_regions = 1}, QUORUM_SETTLING},
          {4000, {FREE(1), .unready_in_regions = 1}, QUORUM_MET}}},
        {"a missing region may come even when the stated number is in",
         {.wanted = 1, .is_standing_fleet = true},
         {{1, {FREE(1), .missing_region = "eu"}, QUORUM_SHORT},
          {9999, {FREE(1), .missing_region = "eu"}, QUORUM_SHORT},
          {10000, {FREE(1), .missing_region = "eu"}, QUORUM_FAILED}}},
        {"a scheduled run does not wait for a region that has long been dark",
         {.is_standing_fleet = true, .allows_missing_regions = true, .patience_ns = 5 * SECOND_NS},
         {{1, {FREE(1), .missing_region = "eu"}, QUORUM_MET}}},
        {"a scheduled run waits a while for a region that is expected back",
         {.is_standing_fleet = true, .allows_missing_regions = true, .patience_ns = 5 * SECOND_NS},
         {{1, {FREE(1), .missing_region = "eu", .expects_a_region = true}, QUORUM_SETTLING},
          {4999, {FREE(1), .missing_region = "eu", .expects_a_region = true}, QUORUM_SETTLING},
          {5000, {FREE(1), .missing_region = "eu", .expects_a_region = true}, QUORUM_MET}}},
        {"a scheduled run needs an agent in one of its regions",
         {.is_standing_fleet = true, .allows_missing_regions = true},
         {{1, {.free_anywhere = 1, .missing_region = "eu"}, QUORUM_SHORT},
          {10000, {.free_anywhere = 1, .missing_region = "eu"}, QUORUM_FAILED}}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(scenarios); i++)
        play(&scenarios[i]);
}

TEST(the_shortfall_says_what_is_lacking)
{
    static const struct {
        const char *name;
        size_t wanted;
        struct agent_counts counts;
        const char *want;
    } cases[] = {
        {"too few", 3, {FREE(1)}, "1 of 3 agents were there after 2s"},
        {"none, and no number stated", 0, {FREE(0)}, "0 of 1 agents were there after 2s"},
        {"a region",
         0,
         {FREE(2), .missing_region = "eu"},
         "2 of 3 agents were there after 2s, and none in region eu, which the spec names"},
        {"nothing while it settles", 0, {FREE(1)}, ""},
        {"nothing once it is met", 1, {FREE(1)}, ""},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct quorum quorum = begin_wait((struct quorum){.wanted = cases[i].wanted});
        struct reason shortfall = {"from an earlier check"};
        quorum_check(&quorum, cases[i].counts, BEGAN_NS + 2900 * MILLISECOND_NS, &shortfall);
        if (!text_equals(shortfall.text, cases[i].want))
            fail_msg("%s: got '%s', want '%s'", cases[i].name, shortfall.text, cases[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_typed_by_hand_waits_for_its_agents_to_dial_in),
        cmocka_unit_test(a_standing_fleet_waits_only_for_agents_that_are_busy_or_missing),
        cmocka_unit_test(the_shortfall_says_what_is_lacking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
