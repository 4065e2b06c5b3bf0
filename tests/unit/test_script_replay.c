/* Which requests of a script are sent, and when. */
#include "agent/load/unsent.h"
#include "common/json_fields.h"
#include "coordinator/analysis/spend_estimate.h"
#include "tests/unit/script_replay.h"

/* Each request as CONVERSATION.TURN@START, after a "w" if it is not measured. */
static void assert_starts(const char *name, const char *want)
{
    struct buffer got = {0};
    for (const struct sent *sent = replay.sent; sent < replay.sent + replay.count; sent++)
        buffer_format(&got, "%s%s%lld.%lld@%lld", got.length ? " " : "",
                      sent->planned.warmup ? "w" : "",
                      (long long)sent->planned.arrival.conversation, (long long)sent->planned.turn,
                      (long long)sent->start_ms);
    if (!text_equals(buffer_text(&got), want))
        fail_msg("%s: got %s, want %s", name, buffer_text(&got), want);
    buffer_fini(&got);
}

#define CHAIN                                                                                      \
    {                                                                                              \
        {.waits = ""}, {.waits = "0", .pause_ms = 50},                                             \
        {                                                                                          \
            .waits = "1", .pause_ms = 50                                                           \
        }                                                                                          \
    }
#define WITH_SUBAGENTS                                                                             \
    {                                                                                              \
        {.waits = ""}, {.waits = "0", .pause_ms = 10, .subagent = 1},                              \
            {.waits = "0", .pause_ms = 20, .subagent = 2},                                         \
            {.waits = "1", .pause_ms = 300, .subagent = 1},                                        \
        {                                                                                          \
            .waits = "32", .pause_ms = 5                                                           \
        }                                                                                          \
    }

static const struct {
    const char *name;
    struct setup setup;
    const char *want;
} TIMINGS[] = {
    {"subagents run beside each other, and their parent waits for both",
     {.lines = WITH_SUBAGENTS},
     "0.0@0 0.1@110 0.2@120 0.3@510 0.4@615"},
    {"a failure holds back what waits for it, and no more",
     {.lines = WITH_SUBAGENTS, .failing_turn = 3},
     "0.0@0 0.1@110 0.2@120 0.3@510"},
    {"the later of the pause and the earliest time counts",
     {.lines = {{.waits = ""},
                {.waits = "0", .pause_ms = 10, .earliest_ms = 500},
                {.waits = "1", .pause_ms = 10, .earliest_ms = 550}}},
     "0.0@0 0.1@500 0.2@610"},
    {"a pause counts from the last token, but nothing is due before the request has ended",
     {.lines = {{.waits = ""}, {.waits = "0", .pause_ms = 50}, {.waits = "1", .pause_ms = 10}},
      .closing_ms = 40},
     "0.0@0 0.1@110 0.2@210"},
    {"a successor opens new conversations, in the middle, and keeps to the run's end",
     {.load = "'arrival': 'closed', 'start': 'middle', 'stages': [{'first_concurrency': 1,"
              " 'concurrency': 1, 'duration_ns': 800000000}]",
      .lines = CHAIN,
      .takeover = {.source = "t",
                   .from_ns = 500 * MILLISECOND_NS,
                   .first_conversation = 1000,
                   .measuring_start_ns = 100 * MILLISECOND_NS}},
     "w1000.1@500 1000.2@650 1001.0@750"},
    {"a successor finishes one pass from where it was left",
     {.lines = {{.waits = ""}, {.waits = "0"}},
      .scripts = 3,
      .takeover = {.source = "t", .positions = {.items = {{.conversation = 2}}, .count = 1}}},
     "2.0@0 2.1@100"},
    {"a log's requests wait for nothing, and outlast a failure",
     {.lines = {{.waits = ""},
                {.waits = "", .earliest_ms = 30},
                {.waits = "", .earliest_ms = 5000}},
      .failing_turn = 1},
     "0.0@0 0.1@30 0.2@5000"},
    {"one pass replaces each conversation that ends, until the trace does",
     {.load = "'arrival': 'closed', 'stages': [{'concurrency': 2}]",
      .lines = {{.waits = ""}, {.waits = "0", .pause_ms = 50}},
      .scripts = 3},
     "0.0@0 1.0@0 0.1@150 1.1@150 2.0@250 2.1@400"},
    {"a user pauses after a failure, and the pass still ends",
     {.lines = CHAIN, .scripts = 2, .failing_turn = 2},
     "0.0@0 0.1@150 1.0@1250 1.1@1400"},
    {"a count goes round again, and cuts the last conversation short",
     {.load = "'arrival': 'closed', 'stages': [{'concurrency': 1, 'requests': 5}]", .lines = CHAIN},
     "0.0@0 0.1@150 0.2@300 1.0@400 1.1@550"},
    {"a small count is shared among the users",
     {.load = "'arrival': 'closed', 'stages': [{'concurrency': 2, 'requests': 3}]", .lines = CHAIN},
     "0.0@0 1.0@0 0.1@150"},
    {"a pause that outlasts a timed run is not waited for",
     {.load = "'arrival': 'closed', 'stages': [{'first_concurrency': 1, 'concurrency': 1,"
              " 'duration_ns': 1000000000}]",
      .lines = {{.waits = ""}, {.waits = "0", .pause_ms = 3600000}}},
     "0.0@0"},
    {"a later stage adds a conversation",
     {.load = "'arrival': 'closed', 'stages': ["
              "{'first_concurrency': 1, 'concurrency': 1, 'duration_ns': 200000000},"
              "{'first_concurrency': 2, 'concurrency': 2, 'duration_ns': 160000000}]",
      .lines = CHAIN},
     "0.0@0 0.1@150 1.0@200 0.2@300 1.1@350"},
    {"a trace's conversations begin at its times",
     {.load = "'arrival': 'trace', 'stages': [{}]",
      .lines = {{.waits = ""}, {.waits = "0", .pause_ms = 50}},
      .scripts = 2,
      .gap_ms = 70},
     "0.0@0 1.0@70 0.1@150 1.1@220"},
    {"a rate counts requests",
     {.load = "'arrival': 'constant', 'stages': [{'first_rate': 10, 'rate': 10}]",
      .lines = {{.waits = ""}, {.waits = "0", .pause_ms = 50}},
      .scripts = 2},
     "0.0@0 0.1@150 1.0@200 1.1@350"},
    {"a timed warm-up does not hold up one pass",
     {.load = "'arrival': 'closed', 'stages': [{'concurrency': 1}],"
              " 'warmup': {'concurrency': 1, 'duration_ns': 200000000}",
      .lines = CHAIN},
     "w0.0@0 w0.1@150 0.0@250 0.1@400 0.2@550"},
    {"a start in the middle primes the cache, outside any subagent and outside the count",
     {.load = "'arrival': 'closed', 'start': 'middle', 'stages': [{'concurrency': 1, "
              "'requests': 3}]",
      .lines = {{.waits = ""},
                {.waits = "0", .subagent = 1},
                {.waits = "0"},
                {.waits = "1", .subagent = 1},
                {.waits = "23"},
                {.waits = "4", .pause_ms = 50},
                {.waits = "2", .pause_ms = 70}}},
     "w0.4@0 0.5@100 0.6@170 1.0@270"},
    {"a timed run begins when the cache is primed, however long the first pauses are",
     {.load = "'arrival': 'closed', 'start': 'middle', 'stages': [{'first_concurrency': 2,"
              " 'concurrency': 2, 'duration_ns': 150000000}]",
      .lines = {{.waits = ""}, {.waits = "0"}, {.waits = "1", .pause_ms = 9000}}},
     "w0.1@0 w1.1@0 0.2@100 2.0@200"},
    {"conversations too short to have a middle are all sent whole",
     {.load = "'arrival': 'closed', 'start': 'middle', 'stages': [{'concurrency': 3}]",
      .lines = {{.waits = ""}, {.waits = "0"}},
      .scripts = 2},
     "0.0@0 1.0@0 0.1@100 1.1@100"},
    {"a timed warm-up's conversations start in the middle, and go on into a timed run",
     {.load = "'arrival': 'closed', 'start': 'middle', 'warmup': {'concurrency': 1, 'duration_ns': "
              "120000000},"
              " 'stages': [{'first_concurrency': 1, 'concurrency': 1, 'duration_ns': 200000000}]",
      .lines = CHAIN},
     "w0.1@0 0.2@150 0.0@250"},
};

TEST(each_request_starts_when_its_script_and_the_load_say)
{
    for (size_t i = 0; i < ARRAY_LENGTH(TIMINGS); i++) {
        replay_run(&TIMINGS[i].setup);
        assert_starts(TIMINGS[i].name, TIMINGS[i].want);
        replay_end();
    }
}

/* The scripts differ only in their place in the trace. */
static size_t place_in_trace(const struct plan *plan, const struct arrival *arrival)
{
    size_t script_bytes = plan->trace.length / (size_t)plan->script_count;
    return (size_t)(arrival->script.name.data - plan->trace.data) / script_bytes;
}

TEST(each_pass_has_every_script_once_and_no_agent_keeps_getting_the_same_ones)
{
    const struct setup setup = {
        .load = "'arrival': 'closed', 'stages': [{'concurrency': 2, 'requests': 1600}]",
        .lines = {{.waits = ""}},
        .scripts = 4,
    };
    const struct plan *plan = &replay.assignment.plan;
    struct sequence sequence;
    int64_t in_all[4] = {0};
    int64_t on_one_of_two_agents[4] = {0};
    replay_begin(&setup);
    sequence_init(&sequence, plan, false);
    for (struct arrival arrival; sequence_next(&sequence, &arrival);) {
        size_t place = place_in_trace(plan, &arrival);
        if (arrival.conversation < 4)
            assert_int_equal(place, arrival.conversation);
        assert_int_equal(in_all[place]++, arrival.conversation / 4);
        on_one_of_two_agents[place] += arrival.conversation % 2 == 0;
    }
    for (size_t place = 0; place < 4; place++)
        assert_in_range(on_one_of_two_agents[place], 160, 240);
    replay_end();
}

TEST(a_start_in_the_middle_is_seeded_and_spread_and_asks_for_one_token)
{
    struct setup setup = {
        .load = "'arrival': 'closed', 'start': 'middle', 'stages': [{'concurrency': 30}]",
        .lines = {{.waits = ""},
                  {.waits = "0"},
                  {.waits = "1"},
                  {.waits = "2"},
                  {.waits = "3"},
                  {.waits = "4"},
                  {.waits = "5"},
                  {.waits = "6"}},
        .scripts = 31,
    };
    int64_t openings[8] = {0};
    double output_tokens = 0;
    replay_run(&setup);
    for (const struct sent *sent = replay.sent; sent < replay.sent + replay.count; sent++) {
        bool opens = sent->planned.turn == sent->planned.arrival.first_turn;
        bool primes = opens && sent->planned.arrival.conversation < 30;
        openings[sent->planned.turn] += opens;
        output_tokens += field_number(sent->body, "max_tokens");
        assert_int_equal(sent->planned.warmup, primes);
        assert_int_equal(field_integer(sent->body, "max_tokens"), primes ? 1 : 7);
        for (const struct sent *other = replay.sent; other < sent; other++)
            assert_string_not_equal(sent->names.request_id, other->names.request_id);
    }
    for (size_t turn = 1; turn < ARRAY_LENGTH(openings); turn++)
        assert_int_equal(openings[turn] > 0, turn >= 2 && turn <= 6);
    assert_int_equal(openings[0], 1);
    struct usage_estimate estimate = estimate_usage(&replay.assignment.plan);
    assert_near(estimate.requests, (double)replay.count, 0);
    assert_near(estimate.input_tokens, 5.0 * (double)replay.count, 0);
    assert_near(estimate.output_tokens, output_tokens, 0);
    replay_end();
}

static int64_t built_bytes_at(int64_t now_ms)
{
    lookahead_draft_near_requests(&replay.lookahead, now_ms * MILLISECOND_NS);
    return build_queue_bytes(replay.lookahead.builds);
}

TEST(a_long_request_is_built_shortly_before_it_is_due_even_after_no_pause)
{
    struct setup setup = {.lines = {{.waits = ""},
                                    {.waits = "0", .pause_ms = 60000, .tokens = 20000},
                                    {.waits = "1", .tokens = 30000}}};
    replay_begin(&setup);
    replay_start_due_request(0);
    replay_end_request(&setup, &replay.sent[0].planned, 0);
    assert_int_equal(lookahead_draft_near_requests(&replay.lookahead, 0), 59 * SECOND_NS);
    assert_int_equal(built_bytes_at(58999), 0);
    assert_int_equal(built_bytes_at(59000), 6 * 20000);
    replay_start_due_request(60 * SECOND_NS);
    assert_int_equal(built_bytes_at(60000), 6 * 30000);
    replay_end_request(&setup, &replay.sent[1].planned, 61 * SECOND_NS);
    replay_end();
}

TEST(what_a_cap_held_back_until_the_end_is_unsent)
{
    struct unsent unsent = {0};
    replay_run(&(struct setup){
        .load = "'arrival': 'trace', 'stages': [{'concurrency': 1, 'duration_ns': 150000000}]",
        .lines = {{.waits = ""},
                  {.waits = "", .earliest_ms = 10},
                  {.waits = "", .earliest_ms = 20},
                  {.waits = "", .earliest_ms = 150}},
        .scripts = 2,
        .gap_ms = 30,
    });
    pacer_count_unsent(&replay.pacer, NEVER_NS, &unsent);
    assert_starts("capped", "0.0@0 0.1@100");
    assert_int_equal(unsent.count, 4);
    replay_end();
}

TEST(a_damaged_trace_is_refused)
{
    struct plan plan;
    struct error error;
    replay_make_plan(&plan, &(struct setup){.lines = CHAIN, .scripts = 2});
    for (size_t length = 0; length < plan.trace.length; length++)
        assert_false(scripts_are_whole((struct span){plan.trace.data, length}, 2));
    plan.script_count = 1;
    assert_false(plan_attach(&plan, replay.attachment, &error));
    assert_contains(error.text, "damaged");
    plan_fini(&plan);
    attachment_release(replay.attachment);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_request_starts_when_its_script_and_the_load_say),
        cmocka_unit_test(each_pass_has_every_script_once_and_no_agent_keeps_getting_the_same_ones),
        cmocka_unit_test(a_start_in_the_middle_is_seeded_and_spread_and_asks_for_one_token),
        cmocka_unit_test(a_long_request_is_built_shortly_before_it_is_due_even_after_no_pause),
        cmocka_unit_test(what_a_cap_held_back_until_the_end_is_unsent),
        cmocka_unit_test(a_damaged_trace_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
