/* Cache hits by idle time, against seeded simulations of servers whose lifetime is known.
 * `test_cache_expiry 1000` runs that many of each, and prints the rates that docs/cache.md gives.
 */

#include <math.h>
#include <stdlib.h>

#include "common/random.h"
#include "coordinator/analysis/idle_times.h"
#include "tests/unit/support.h"

enum {
    LIFETIME_S = 300,
    SYSTEM_TOKENS = 8000,
    TURN_TOKENS = 1000,
};

static int run_count = 50;

enum pauses {
    LISTED,
    LOGNORMAL,
    BY_HABIT,     /* each conversation keeps to one of the list */
    LONGER_LATER, /* so longer pauses come with longer prompts */
};

struct scenario {
    const char *name;
    int conversations;
    int turns;
    enum pauses pauses;
    bool expires;
    double fade_s;        /* the lifetime is up to this much longer, at random */
    double miss_share;    /* of the requests, at random */
    double unlucky_share; /* of the conversations: they never hit */
    bool shares_system;   /* its tokens always hit */
    bool hides_counts;
    double least_found_share; /* of the runs, if it expires */
};

static double draw_pause_s(const struct scenario *scenario, struct random *random, int conversation,
                           int turn)
{
    static const double listed_s[] = {0, 60, 240, 360, 600};
    const size_t count = ARRAY_LENGTH(listed_s);
    switch (scenario->pauses) {
    case LISTED:
        return listed_s[(size_t)(conversation + turn) % count];
    case BY_HABIT:
        return listed_s[(size_t)conversation % count];
    case LONGER_LATER:
        return listed_s[(size_t)(turn - 1) * count / (size_t)scenario->turns];
    default:
        return 60 * exp(1.5 * random_normal(random));
    }
}

static struct record make_request(const struct scenario *scenario, struct random *random, int turn,
                                  bool hits)
{
    int64_t system = scenario->shares_system ? SYSTEM_TOKENS : 0;
    struct record record;
    record_init(&record);
    record.turn = turn;
    record.input_tokens = system + (int64_t)turn * TURN_TOKENS;
    record.cacheable_tokens = record.input_tokens - TURN_TOKENS;
    int64_t cached = hits ? record.cacheable_tokens : system;
    record.cached_tokens = scenario->hides_counts ? UNKNOWN : cached;
    double ttft_ms = 100 + 0.1 * (double)(record.input_tokens - cached) + 0.01 * (double)cached;
    record.ttft_us = llround(1000 * ttft_ms * exp(0.15 * random_normal(random)));
    return record;
}

static void add_conversation(struct idle_times *times, const struct scenario *scenario,
                             struct random *random, int conversation)
{
    bool is_unlucky = random_unit(random) < scenario->unlucky_share;
    for (int turn = 1; turn <= scenario->turns; turn++) {
        double pause_s = draw_pause_s(scenario, random, conversation, turn);
        bool has_expired =
            scenario->expires && pause_s > LIFETIME_S + scenario->fade_s * random_unit(random);
        bool hits = !is_unlucky && !has_expired && random_unit(random) > scenario->miss_share;
        struct record record = make_request(scenario, random, turn, hits && turn > 1);
        record.conversation = conversation;
        if (turn > 1)
            record.idle_us = llround(1e6 * pause_s + 2000 * random_gamma(random, 1));
        idle_times_note_opening(times, &record);
        idle_times_add(times, &record);
    }
}

static struct idle_summary simulate(const struct scenario *scenario, int seed, struct arena *arena)
{
    struct random random =
        random_for(random_seed_from(scenario->name), RANDOM_OTHER, (uint64_t)seed);
    struct idle_times *times = idle_times_new(0);
    for (int conversation = 0; conversation < scenario->conversations; conversation++)
        add_conversation(times, scenario, &random, conversation);
    struct idle_summary summary = idle_times_summarize(times, arena);
    idle_times_free(times);
    return summary;
}

struct rates {
    double found;
    double wrong; /* found, with a span that does not hold the lifetime */
};

static struct rates measure(const struct scenario *scenario)
{
    int found = 0;
    int wrong = 0;
    for (int seed = 0; seed < run_count; seed++) {
        struct arena arena = {0};
        struct cache_expiry expiry = simulate(scenario, seed, &arena).expiry;
        bool holds = expiry.kept_s <= LIFETIME_S + scenario->fade_s / 2 &&
                     expiry.forgotten_s >= LIFETIME_S + scenario->fade_s / 2;
        found += expiry.is_found;
        wrong += expiry.is_found && !holds;
        assert_true(!expiry.is_found || expiry.goes_by_ttft == scenario->hides_counts);
        arena_fini(&arena);
    }
    print_message("%-55s found in %d of %d, wrongly placed in %d\n", scenario->name, found,
                  run_count, wrong);
    return (struct rates){(double)found / run_count, (double)wrong / run_count};
}

TEST(it_is_silent_unless_the_cache_expires)
{
    static const struct scenario scenarios[] = {
        {"always hits", 50, 2, .pauses = LISTED},
        {"never hits", 50, 2, LISTED, .miss_share = 1},
        {"only the system prompt hits", 50, 2, LISTED, .miss_share = 1, .shares_system = true},
        {"half miss at random", 50, 2, LISTED, .miss_share = 0.5},
        {"three in four miss at random", 20, 20, LOGNORMAL, .miss_share = 0.75},
        {"half of the conversations never hit", 10, 40, BY_HABIT, .unlucky_share = 0.5},
        {"by TTFT, always hits", 20, 20, LONGER_LATER, .hides_counts = true},
        {"by TTFT, never hits", 20, 20, LONGER_LATER, .miss_share = 1, .hides_counts = true},
        {"by TTFT, half miss at random", 20, 20, LONGER_LATER, .miss_share = 0.5,
         .hides_counts = true},
        {"by TTFT, half of the conversations never hit", 10, 40, BY_HABIT, .unlucky_share = 0.5,
         .hides_counts = true},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(scenarios); i++) {
        if (measure(&scenarios[i]).found > 0.005)
            fail_msg("%s", scenarios[i].name);
    }
}

TEST(it_brackets_the_lifetime)
{
    static const struct scenario scenarios[] = {
        {"5 for each pause", 25, 2, LISTED, true, .least_found_share = 1},
        {"10 for each pause, with a system prompt", 50, 2, LISTED, true, .shares_system = true,
         .least_found_share = 1},
        {"10 for each pause, a quarter miss at random", 50, 2, LISTED, true, .miss_share = 0.25,
         .least_found_share = 0.95},
        {"10 for each pause, half miss at random", 50, 2, LISTED, true, .miss_share = 0.5,
         .least_found_share = 0.6},
        {"40 for each pause, three in four miss at random", 200, 2, LISTED, true,
         .miss_share = 0.75, .least_found_share = 0.95},
        {"2 long conversations", 2, 50, LISTED, true, .least_found_share = 1},
        {"lognormal pauses, a quarter miss at random", 20, 20, LOGNORMAL, true, .miss_share = 0.25,
         .least_found_share = 0.95},
        {"lognormal pauses, a lifetime of 5 to 10 minutes", 20, 20, LOGNORMAL, true, .fade_s = 300,
         .least_found_share = 0.95},
        {"by TTFT, 40 for each pause", 200, 2, LISTED, true, .hides_counts = true,
         .least_found_share = 0.7},
        {"by TTFT, lognormal pauses", 20, 20, LOGNORMAL, true, .hides_counts = true,
         .least_found_share = 0.95},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(scenarios); i++) {
        struct rates rates = measure(&scenarios[i]);
        if (rates.found < scenarios[i].least_found_share || rates.wrong > 0.06)
            fail_msg("%s", scenarios[i].name);
    }
}

TEST(each_think_time_has_a_row_and_a_system_prompt_makes_no_hit)
{
    static const struct scenario scenario = {"", 50, 2, LISTED, true, .shares_system = true};
    static const char *const names[] = {"0s", "1m", "4m", "6m", "10m"};
    struct arena arena = {0};
    struct idle_summary summary = simulate(&scenario, 1, &arena);
    assert_int_equal(summary.row_count, ARRAY_LENGTH(names));
    assert_int_equal(summary.shared_tokens, SYSTEM_TOKENS);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        assert_string_equal(summary.rows[i].name, names[i]);
        assert_int_equal(summary.rows[i].judged, 10);
        assert_near(summary.rows[i].hit_share, i < 3 ? 1 : 0, 0);
        assert_near(summary.rows[i].cached_share, i < 3 ? 0.9 : 0.8, 0);
    }
    assert_near(summary.expiry.kept_s, 240, 0);
    assert_near(summary.expiry.forgotten_s, 360, 0);
    assert_int_equal(summary.expiry.before.hits, 30);
    assert_int_equal(summary.expiry.after.judged, 20);
    arena_fini(&arena);
}

static struct idle_summary summarize_pauses(const int64_t *pauses_ms, size_t count,
                                            struct arena *arena)
{
    struct idle_times *times = idle_times_new(0);
    for (size_t i = 0; i < count; i++) {
        struct record record;
        record_init(&record);
        record.idle_us = 1000 * pauses_ms[i];
        idle_times_add(times, &record);
    }
    struct idle_summary summary = idle_times_summarize(times, arena);
    idle_times_free(times);
    return summary;
}

TEST(close_think_times_stay_apart_and_a_stray_time_joins_none)
{
    static const int64_t pauses_ms[] = {280001, 280004, 280060, 290002,
                                        290002, 295500, 310001, 310003};
    static const char *const names[] = {"4m40s", "4m50s", "4m55s to 4m56s", "5m10s"};
    struct arena arena = {0};
    struct idle_summary summary = summarize_pauses(pauses_ms, ARRAY_LENGTH(pauses_ms), &arena);
    assert_int_equal(summary.row_count, ARRAY_LENGTH(names));
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        assert_string_equal(summary.rows[i].name, names[i]);
    assert_true(isnan(summary.rows[0].hit_share) && isnan(summary.rows[0].cached_share));
    arena_fini(&arena);
}

TEST(think_times_that_round_alike_still_bracket_a_lifetime)
{
    struct idle_times *times = idle_times_new(0);
    for (int64_t i = 0; i < 40; i++) {
        struct record record;
        record_init(&record);
        record.conversation = i;
        record.idle_us = (i < 20 ? 10000000 : 10500000) + i;
        record.input_tokens = 2000;
        record.cacheable_tokens = 1000;
        record.cached_tokens = i < 20 ? 1000 : 0;
        idle_times_add(times, &record);
    }
    struct arena arena = {0};
    struct idle_summary summary = idle_times_summarize(times, &arena);
    assert_int_equal(summary.row_count, 2);
    assert_string_equal(summary.rows[1].name, "10s to 11s");
    assert_near(summary.expiry.kept_s, 10, 0);
    assert_near(summary.expiry.forgotten_s, 11, 0);
    arena_fini(&arena);
    idle_times_free(times);
}

TEST(a_very_large_run_is_sampled_and_its_rows_stay_few)
{
    static const struct scenario scenario = {"", 6000, 50, LOGNORMAL, .expires = true};
    struct arena arena = {0};
    struct idle_summary summary = simulate(&scenario, 1, &arena);
    int64_t requests = 0;
    for (size_t i = 0; i < summary.row_count; i++)
        requests += summary.rows[i].requests;
    assert_int_equal(summary.one_in, 2);
    assert_near((double)requests, 6000 * 49 / 2.0, 1000);
    assert_in_range(summary.row_count, 15, 25);
    assert_near(summary.expiry.kept_s, LIFETIME_S, 1);
    assert_near(summary.expiry.forgotten_s, LIFETIME_S, 1);
    arena_fini(&arena);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        run_count = (int)strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_silent_unless_the_cache_expires),
        cmocka_unit_test(it_brackets_the_lifetime),
        cmocka_unit_test(each_think_time_has_a_row_and_a_system_prompt_makes_no_hit),
        cmocka_unit_test(close_think_times_stay_apart_and_a_stray_time_joins_none),
        cmocka_unit_test(think_times_that_round_alike_still_bracket_a_lifetime),
        cmocka_unit_test(a_very_large_run_is_sampled_and_its_rows_stay_few),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
