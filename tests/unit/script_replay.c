#include "tests/unit/script_replay.h"

#include <string.h>

#include "agent/load/pacer_late_start.h"
#include "common/plan/packing.h"

struct replay replay;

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

void replay_make_plan(struct plan *plan, const struct setup *setup)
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

void replay_begin(const struct setup *setup)
{
    memset(&replay, 0, sizeof replay);
    struct plan *plan = &replay.assignment.plan;
    int64_t agents = greatest(1, setup->agents);
    replay_make_plan(plan, setup);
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

void replay_end(void)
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

void replay_start_due_request(int64_t now_ns)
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

void replay_end_request(const struct setup *setup, struct planned_request *planned, int64_t now_ns)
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

void replay_run(const struct setup *setup)
{
    replay_begin(setup);
    size_t ended = 0;
    for (int64_t now_ns = 0; now_ns < NEVER_NS;) {
        int64_t drafting_ns = lookahead_draft_near_requests(&replay.lookahead, now_ns);
        int64_t due_ns = pacer_next_ns(&replay.pacer, now_ns);
        int64_t end_ns = ended < replay.count
                             ? (replay.sent[ended].start_ms + ANSWER_MS) * MILLISECOND_NS
                             : NEVER_NS;
        if (end_ns <= now_ns)
            replay_end_request(setup, &replay.sent[ended++].planned, now_ns);
        else if (due_ns <= now_ns)
            replay_start_due_request(now_ns);
        else
            now_ns = least(drafting_ns, least(due_ns, end_ns));
    }
}
