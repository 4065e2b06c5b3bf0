/* Scripts, replayed on a made-up clock against a server that answers after 100 ms. */
#include <stdlib.h>
#include <string.h>

#include "agent/load/cacheable.h"
#include "agent/load/lookahead.h"
#include "agent/load/pacer_late_start.h"
#include "agent/load/unsent.h"
#include "common/json_fields.h"
#include "common/plan/packing.h"
#include "coordinator/analysis/spend_estimate.h"
#include "tests/unit/support.h"

enum {
    MOST_SENT = 200,
    MOST_LINES = 16,
    ANSWER_MS = 100,
    BLOCK_TOKENS = 16,
};

/* One request of a script. In `waits`, each digit is a place; in `blocks`, each letter an id. */
struct line {
    const char *waits;
    int64_t pause_ms;
    int64_t earliest_ms;
    int64_t subagent;
    const char *blocks;
    int64_t tokens; /* by default, those of its blocks and five more */
    const char *content;
};

struct setup {
    const char *load;   /* members of the plan's `load`; by default, one pass by one user */
    const char *prompt; /* and of its `prompt` */
    const char *api;
    struct line lines[MOST_LINES]; /* up to the first without `waits` */
    int64_t scripts;               /* how many copies of them the trace has, if not one */
    int64_t gap_ms;
    int64_t closing_ms;   /* of each answer's time, what follows its last token */
    int64_t failing_turn; /* from 1 */
    struct word_fit fit;
    struct takeover takeover;
    int64_t agents; /* it is the first of them */
};

struct sent {
    struct planned_request planned; /* without its flow and its draft, once it has ended */
    int64_t start_ms;
    int64_t cacheable_tokens;
    struct request_names names;
    json_t *body;
};

struct replay {
    struct attachment *attachment;
    struct assignment assignment;
    uv_loop_t loop;
    struct prompt_source source;
    struct llm_client client;
    struct pacer pacer;
    struct lookahead lookahead;
    struct cacheable cacheable;
    struct sent sent[MOST_SENT];
    size_t count;
};

static struct replay replay;

static const char ONE_PASS[] = "'arrival': 'closed', 'stages': [{'concurrency': 1}]";

/* Takes single quotes for double ones. The caller owns the result. */
static struct buffer with_double_quotes(const char *text)
{
    struct buffer result = {0};
    buffer_append_text(&result, text ? text : "");
    text_replace(&result, "'", "\"");
    return result;
}

/* It continues the last request before it of the same subagent. */
static void append_line(struct buffer *requests, const struct line *lines, int64_t place)
{
    const struct line *line = &lines[place];
    struct buffer waits = {0};
    struct buffer blocks = {0};
    struct buffer content = with_double_quotes(line->content);
    uint64_t ids[64];
    size_t id_count = 0;
    for (const char *digit = line->waits; *digit; digit++)
        packing_append_number(&waits, *digit - '0');
    for (const char *letter = line->blocks; letter && *letter; letter++)
        ids[id_count++] = (uint64_t)*letter;
    trace_append_blocks(&blocks, ids, id_count);
    struct scripted_request request = {
        .earliest_us = line->earliest_ms * 1000,
        .pause_us = line->pause_ms * 1000,
        .waits_for = buffer_span(&waits),
        .subagent = line->subagent,
        .continues = place - 1,
        .input_tokens = line->tokens ? line->tokens : (int64_t)id_count * BLOCK_TOKENS + 5,
        .output_tokens = 7,
        .blocks = buffer_span(&blocks),
        .content = buffer_span(&content),
    };
    while (request.continues >= 0 && lines[request.continues].subagent != line->subagent)
        request.continues--;
    script_append_request(requests, &request);
    buffer_fini(&waits);
    buffer_fini(&blocks);
    buffer_fini(&content);
}

static struct attachment *pack_trace(const struct setup *setup)
{
    struct buffer requests = {0};
    struct buffer trace = {0};
    struct conversation_script script = {.name = span_of("s")};
    while (setup->lines[script.request_count].waits)
        append_line(&requests, setup->lines, script.request_count++);
    script.requests = buffer_span(&requests);
    for (int64_t i = 0; i < greatest(1, setup->scripts); i++) {
        script_append(&trace, &script);
        script.gap_us = setup->gap_ms * 1000;
    }
    buffer_fini(&requests);
    return attachment_of_trace(&trace);
}

static void make_plan(struct plan *plan, const struct setup *setup)
{
    struct buffer text = {0};
    struct error error;
    buffer_format(&text,
                  "{'targets': [{'timeout_ns': 1}], 'prompt': {%s},"
                  " 'load': {'conversations': %lld, 'block_tokens': %d, 'regions': 1, %s}}",
                  setup->prompt ? setup->prompt : "'cache': 'prefix'",
                  (long long)greatest(1, setup->scripts), BLOCK_TOKENS,
                  setup->load ? setup->load : ONE_PASS);
    text_replace(&text, "'", "\"");
    json_t *document = json_loads(text.data, 0, NULL);
    replay.attachment = pack_trace(setup);
    if (!plan_init(plan, document, &error) || !plan_attach(plan, replay.attachment, &error))
        fail_msg("%s", error.text);
    json_decref(document);
    buffer_fini(&text);
}

static void stop_loop(void *loop)
{
    uv_stop(loop);
}

static void begin_replay(const struct setup *setup)
{
    memset(&replay, 0, sizeof replay);
    struct plan *plan = &replay.assignment.plan;
    int64_t agents = greatest(1, setup->agents);
    make_plan(plan, setup);
    replay.assignment.share =
        (struct share){.weights = {1}, .region_count = 1, .senders = agents, .agents = agents};
    replay.source = (struct prompt_source){
        .plan = plan,
        .fit = setup->fit.tokens_per_word > 0 ? setup->fit : WORD_FIT_UNMEASURED,
    };
    replay.client.target = plan->targets;
    replay.client.dialect = dialect_named(setup->api ? setup->api : "chat");
    uv_loop_init(&replay.loop);
    pacer_init(&replay.pacer, plan, &replay.assignment.share, 1000);
    if (takeover_is_set(&setup->takeover))
        pacer_take_over(&replay.pacer, &setup->takeover, 0);
    cacheable_init(&replay.cacheable, &replay.assignment);
    replay.lookahead = (struct lookahead){
        .pacer = &replay.pacer,
        .source = &replay.source,
        .client = &replay.client,
        .builds = build_queue_new(&replay.loop, stop_loop, &replay.loop),
        .most_bytes = LOOKAHEAD_BYTES_PER_RUN,
    };
    lookahead_begin(&replay.lookahead);
}

static void end_replay(void)
{
    for (size_t i = 0; i < replay.count; i++)
        json_decref(replay.sent[i].body);
    pacer_fini(&replay.pacer);
    lookahead_fini(&replay.lookahead);
    cacheable_fini(&replay.cacheable);
    loop_finish(&replay.loop);
    plan_fini(&replay.assignment.plan);
    attachment_release(replay.attachment);
}

static void start_due_request(int64_t now_ns)
{
    assert_true(replay.count < MOST_SENT);
    struct sent *sent = &replay.sent[replay.count];
    while (lookahead_is_behind(&replay.lookahead, now_ns))
        uv_run(&replay.loop, UV_RUN_DEFAULT);
    if (!lookahead_take(&replay.lookahead, now_ns, &sent->planned))
        return;
    replay.count++;
    sent->start_ms = now_ns / MILLISECOND_NS;
    sent->cacheable_tokens = cacheable_tokens(&replay.cacheable, &sent->planned);
    sent->names = sent->planned.draft->names;
    sent->body = json_loads(sent->planned.draft->body.data, 0, NULL);
    assert_non_null(sent->body);
    lookahead_refill(&replay.lookahead);
}

/* The server counts 1,000 tokens for the first turn, 1,001 for the second, and so on. */
static void end_request(const struct setup *setup, struct planned_request *planned, int64_t now_ns)
{
    bool fails = planned->turn + 1 == setup->failing_turn;
    struct llm_result result = {0};
    if (!fails)
        cacheable_add_answered(&replay.cacheable, planned);
    lookahead_pass_on(&replay.lookahead, planned, &result);
    pacer_end_request(&replay.pacer, *planned,
                      (struct request_outcome){.ended_ns = now_ns,
                                               .closing_ns = setup->closing_ms * MILLISECOND_NS,
                                               .is_answered = !fails,
                                               .has_failed = fails,
                                               .input_tokens = 1000 + planned->turn});
}

/* Call end_replay after it. */
static void run_replay(const struct setup *setup)
{
    begin_replay(setup);
    size_t ended = 0;
    for (int64_t now_ns = 0; now_ns < NEVER_NS;) {
        int64_t drafting_ns = lookahead_draft_near_requests(&replay.lookahead, now_ns);
        int64_t due_ns = pacer_next_ns(&replay.pacer, now_ns);
        int64_t end_ns = ended < replay.count
                             ? (replay.sent[ended].start_ms + ANSWER_MS) * MILLISECOND_NS
                             : NEVER_NS;
        if (end_ns <= now_ns)
            end_request(setup, &replay.sent[ended++].planned, now_ns);
        else if (due_ns <= now_ns)
            start_due_request(now_ns);
        else
            now_ns = least(drafting_ns, least(due_ns, end_ns));
    }
}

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
        run_replay(&TIMINGS[i].setup);
        assert_starts(TIMINGS[i].name, TIMINGS[i].want);
        end_replay();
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
    begin_replay(&setup);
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
    end_replay();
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
    run_replay(&setup);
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
    end_replay();
}

static const json_t *content_of(size_t request)
{
    const json_t *messages = json_object_get(replay.sent[request].body, "messages");
    return json_object_get(json_array_get(messages, 0), "content");
}

static int64_t count_words(const char *text)
{
    int64_t words = 1;
    for (; *text; text++)
        words += *text == ' ';
    return words;
}

static int64_t shared_words(size_t one, size_t other)
{
    const char *left = json_string_value(content_of(one));
    const char *right = json_string_value(content_of(other));
    int64_t words = 0;
    for (; *left && *left == *right; left++, right++)
        words += *left == ' ';
    return words;
}

#define DROPS_HISTORY                                                                              \
    {                                                                                              \
        {.waits = "", .blocks = "abcd"}, {.waits = "0", .blocks = "abcdef"},                       \
            {.waits = "1", .blocks = "abxdef"},                                                    \
        {                                                                                          \
            .waits = "2", .blocks = "abcdeq"                                                       \
        }                                                                                          \
    }

TEST(requests_share_just_the_blocks_that_the_script_says_and_a_cache_may_serve_those)
{
    static const int64_t cacheable_blocks[] = {0, 4, 2, 5, 0, 4, 2, 5};
    run_replay(&(struct setup){.lines = DROPS_HISTORY, .scripts = 2});
    assert_int_equal(count_words(json_string_value(content_of(1))), 6 * BLOCK_TOKENS + 5);
    assert_int_equal(shared_words(0, 1), 4 * BLOCK_TOKENS);
    assert_int_equal(shared_words(1, 2), 2 * BLOCK_TOKENS);
    assert_int_equal(shared_words(1, 3), 5 * BLOCK_TOKENS);
    assert_int_equal(shared_words(0, 4), 0);
    assert_string_equal(replay.sent[0].names.conversation, replay.sent[3].names.conversation);
    assert_string_not_equal(replay.sent[0].names.conversation, replay.sent[4].names.conversation);
    for (size_t i = 0; i < ARRAY_LENGTH(cacheable_blocks); i++)
        assert_int_equal(replay.sent[i].cacheable_tokens, cacheable_blocks[i] * BLOCK_TOKENS);
    end_replay();

    run_replay(&(struct setup){.prompt = "'cache': 'none'", .lines = DROPS_HISTORY});
    assert_int_equal(shared_words(0, 1), 0);
    assert_int_equal(replay.sent[1].cacheable_tokens, 0);
    end_replay();
}

TEST(only_an_answered_request_makes_its_blocks_cacheable)
{
    run_replay(&(struct setup){
        .lines = {{.waits = "", .blocks = "ab"},
                  {.waits = "0", .blocks = "abcd"},
                  {.waits = "0", .pause_ms = 50, .blocks = "abcd"},
                  {.waits = "2", .blocks = "abcdef"},
                  {.waits = "", .earliest_ms = 1000, .blocks = "abcdef"}},
        .failing_turn = 4,
    });
    assert_int_equal(replay.sent[2].cacheable_tokens, 2 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[4].cacheable_tokens, 4 * BLOCK_TOKENS);
    end_replay();
}

TEST(shared_blocks_are_common_to_one_pass_and_one_agent_of_several_cannot_count_them)
{
    struct setup setup = {
        .load = "'arrival': 'closed', 'shares_blocks': true, 'stages': [{'concurrency': 2, "
                "'requests': 6}]",
        .lines = {{.waits = "", .blocks = "abc"}},
        .scripts = 3,
    };
    run_replay(&setup);
    assert_int_equal(shared_words(0, 2), 3 * BLOCK_TOKENS);
    assert_int_equal(shared_words(2, 3), 0);
    assert_int_equal(shared_words(3, 5), 3 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[2].cacheable_tokens, 3 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[3].cacheable_tokens, 0);
    end_replay();

    setup.agents = 2;
    run_replay(&setup);
    assert_int_equal(replay.count, 3);
    assert_int_equal(shared_words(0, 1), 3 * BLOCK_TOKENS);
    assert_int_equal(replay.sent[1].cacheable_tokens, UNKNOWN);
    end_replay();
}

TEST(small_blocks_do_not_drift_whatever_the_fit)
{
    static const char blocks[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWX";
    struct word_fit fit = {.overhead_tokens = 30, .tokens_per_word = 1.3};
    run_replay(&(struct setup){
        .lines = {{.waits = "", .blocks = blocks},
                  {.waits = "0", .blocks = blocks, .tokens = 2000}},
        .fit = fit,
    });
    double words = (double)count_words(json_string_value(content_of(1)));
    assert_near(30 + 1.3 * words, 2000, 1);
    assert_near(30 + 1.3 * (double)shared_words(0, 1), 50 * BLOCK_TOKENS, 1);
    end_replay();
}

/* The words in each part, with a star for a mark. */
static void assert_parts(size_t request, const char *want)
{
    struct buffer got = {0};
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (content_of(request), i, part)
        buffer_format(&got, "%s%lld%s", i ? " " : "",
                      (long long)count_words(field_text(part, "text") + 1),
                      field_is_set(part, "cache_control") ? "*" : "");
    assert_string_equal(buffer_text(&got), want);
    buffer_fini(&got);
}

TEST(an_api_that_caches_at_marks_gets_one_wherever_a_later_request_reads)
{
    run_replay(&(struct setup){.api = "anthropic", .lines = DROPS_HISTORY});
    assert_parts(0, "32* 32* 5");
    assert_parts(1, "32 32* 16* 21");
    assert_parts(2, "32* 69");
    assert_parts(3, "32 32 16* 21");
    for (size_t part = 0; part < 3; part++)
        assert_string_equal(field_text(json_array_get(content_of(1), part), "text"),
                            field_text(json_array_get(content_of(3), part), "text"));
    end_replay();
}

static void assert_messages(size_t request, const char *want)
{
    struct buffer got = {0};
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (json_object_get(replay.sent[request].body, "messages"), i, message)
        buffer_format(&got, "%s%s", i ? " " : "", field_text(message, "content"));
    assert_string_equal(buffer_text(&got), want);
    buffer_fini(&got);
}

#define USER(text) "{'role': 'user', 'content': '" text "'}"

TEST(recorded_text_is_put_together_from_what_each_request_keeps)
{
    struct setup setup = {
        .prompt = "'cache': 'full'",
        .lines = {{.waits = "", .content = "{'fields': {'seed': 3}, 'messages': [" USER("a") "]}"},
                  {.waits = "0",
                   .content = "{'kept': 1, 'messages': [" USER("b") "," USER("c") "]}"},
                  {.waits = "1", .content = "{'kept': 2, 'messages': [" USER("d") "]}"},
                  {.waits = "2",
                   .content = "{'kept': 3, 'system': 'S', 'messages': [" USER("e") "]}"},
                  {.waits = "3", .content = "{'messages': [" USER("f") "]}"}},
        .scripts = 2,
    };
    static const char *const messages[] = {"a", "a b c", "a b d", "S a b d e", "S f"};
    static const int64_t cacheable[] = {UNKNOWN, 1000, UNKNOWN, UNKNOWN, UNKNOWN};
    run_replay(&setup);
    for (size_t i = 0; i < ARRAY_LENGTH(messages); i++) {
        assert_messages(i, messages[i]);
        assert_int_equal(field_integer(replay.sent[i].body, "seed"), 3);
        assert_int_equal(replay.sent[i].cacheable_tokens, cacheable[i]);
    }
    end_replay();

    setup.prompt = NULL;
    run_replay(&setup);
    assert_true(json_equal(content_of(0), content_of(2)));
    assert_false(json_equal(content_of(0), content_of(5)));
    end_replay();

    setup.prompt = "'cache': 'none'";
    run_replay(&setup);
    assert_false(json_equal(content_of(0), content_of(2)));
    end_replay();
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
    begin_replay(&setup);
    start_due_request(0);
    end_request(&setup, &replay.sent[0].planned, 0);
    assert_int_equal(lookahead_draft_near_requests(&replay.lookahead, 0), 59 * SECOND_NS);
    assert_int_equal(built_bytes_at(58999), 0);
    assert_int_equal(built_bytes_at(59000), 6 * 20000);
    start_due_request(60 * SECOND_NS);
    assert_int_equal(built_bytes_at(60000), 6 * 30000);
    end_request(&setup, &replay.sent[1].planned, 61 * SECOND_NS);
    end_replay();
}

TEST(what_a_cap_held_back_until_the_end_is_unsent)
{
    struct unsent unsent = {0};
    run_replay(&(struct setup){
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
    end_replay();
}

TEST(a_damaged_trace_is_refused)
{
    struct plan plan;
    struct error error;
    make_plan(&plan, &(struct setup){.lines = CHAIN, .scripts = 2});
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
        cmocka_unit_test(
            requests_share_just_the_blocks_that_the_script_says_and_a_cache_may_serve_those),
        cmocka_unit_test(only_an_answered_request_makes_its_blocks_cacheable),
        cmocka_unit_test(
            shared_blocks_are_common_to_one_pass_and_one_agent_of_several_cannot_count_them),
        cmocka_unit_test(small_blocks_do_not_drift_whatever_the_fit),
        cmocka_unit_test(an_api_that_caches_at_marks_gets_one_wherever_a_later_request_reads),
        cmocka_unit_test(recorded_text_is_put_together_from_what_each_request_keeps),
        cmocka_unit_test(a_long_request_is_built_shortly_before_it_is_due_even_after_no_pause),
        cmocka_unit_test(what_a_cap_held_back_until_the_end_is_unsent),
        cmocka_unit_test(a_damaged_trace_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
