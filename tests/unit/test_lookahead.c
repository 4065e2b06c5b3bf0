/* Requests that are built ahead, with a real thread and a made-up clock. */
#include <dirent.h>
#include <semaphore.h>
#include <zlib.h>

#include "agent/load/lookahead.h"
#include "agent/load/pacer_late_start.h"
#include "tests/unit/support.h"

struct rig {
    struct test_fleet fleet;
    uv_loop_t loop;
    struct prompt_source source;
    struct llm_client client;
    struct pacer pacer;
    struct lookahead lookahead;
};

static void stop_loop(void *loop)
{
    uv_stop(loop);
}

static void rig_init(struct rig *rig, const char *spec, const char *regions, int64_t most_bytes)
{
    *rig = (struct rig){0};
    test_fleet_init(&rig->fleet, spec, regions);
    const struct plan *plan = &rig->fleet.plan;
    uv_loop_init(&rig->loop);
    rig->source = (struct prompt_source){
        .plan = plan,
        .nonce = random_seed_from("abababababababababababababababab"),
        .fit = WORD_FIT_UNMEASURED,
    };
    rig->client = (struct llm_client){.target = plan->targets, .dialect = dialect_named("chat")};
    buffer_append_text(&rig->client.model, "m");
    pacer_init(&rig->pacer, plan, &rig->fleet.agents[0].share, 1000);
    rig->lookahead = (struct lookahead){
        .pacer = &rig->pacer,
        .source = &rig->source,
        .client = &rig->client,
        .builds = build_queue_new(&rig->loop, stop_loop, &rig->loop),
        .most_bytes = most_bytes,
    };
    lookahead_begin(&rig->lookahead);
}

static void rig_fini(struct rig *rig)
{
    pacer_fini(&rig->pacer);
    lookahead_fini(&rig->lookahead);
    loop_finish(&rig->loop);
    buffer_fini(&rig->client.model);
    test_fleet_fini(&rig->fleet);
}

/* Moves the clock on until a request is due, and waits until it is built. False at the end. */
static bool take(struct rig *rig, int64_t *now_ns, struct planned_request *planned)
{
    do {
        int64_t due_ns = pacer_next_ns(&rig->pacer, *now_ns);
        if (due_ns == NEVER_NS)
            return false;
        *now_ns = greatest(*now_ns, due_ns);
        while (lookahead_is_behind(&rig->lookahead, *now_ns))
            uv_run(&rig->loop, UV_RUN_DEFAULT);
    } while (!lookahead_take(&rig->lookahead, *now_ns, planned));
    lookahead_refill(&rig->lookahead);
    return true;
}

static void answer(struct rig *rig, struct planned_request planned, int64_t next_due_ns)
{
    struct buffer text = {0};
    for (int line = 0; line < 30; line++)
        buffer_append_text(&text, "Say \"when\".\n");
    struct llm_result result = {.answer = buffer_span(&text), .answer_tokens = 1};
    record_init(&result.record);
    struct buffer body = request_draft_take_body(planned.draft);
    buffer_fini(&body);
    record_set_status(&result.record, STATUS_OK);
    lookahead_pass_on(&rig->lookahead, &planned, &result);
    pacer_end_request(&rig->pacer, planned,
                      (struct request_outcome){.ended_ns = next_due_ns, .is_answered = true});
    buffer_fini(&text);
}

/* The figures are of what a server got from a build that dumped each body whole with jansson. A
 * fleet of mixed versions shares its prefixes only while they hold. */
TEST(a_run_sends_the_same_bytes_as_ever_whatever_the_memory_bound)
{
    static const struct {
        const char *prompt;
        uint32_t checksum;
        int64_t least_tokens, asked_tokens;
    } cases[] = {
        {"{tokens: 100}", 0x7318bb9a, 1200, 1200},
        {"{tokens: {dist: uniform, min: 1, max: 30000}, turns: 3}", 0x1de9e6e7, 310985, 310513},
        {"{tokens: 20, turns: 2, prefix: {tokens: 15000, groups: 2}}", 0x85cd1277, 180720, 180366},
        {"{tokens: 20000, turns: 2, cache: none, system: Be brief.}", 0xa550bb7f, 360444, 344849},
    };
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(cases); i++) {
        struct buffer spec = {0};
        struct rig rig;
        buffer_format(&spec, "load: {concurrency: 1, requests: 12}\nprompt: %s",
                      cases[i / 2].prompt);
        rig_init(&rig, spec.data, "a", i % 2 ? LOOKAHEAD_BYTES_PER_RUN : 0);
        uLong checksum = 0;
        int64_t least_tokens = 0;
        int64_t asked_tokens = 0;
        int64_t now_ns = 0;
        for (struct planned_request planned; take(&rig, &now_ns, &planned);) {
            const struct request_draft *sent = planned.draft;
            checksum = crc32_z(checksum, (const Bytef *)sent->body.data, sent->body.length);
            least_tokens += sent->prompt.least_input_tokens;
            asked_tokens += sent->prompt.asked_input_tokens;
            answer(&rig, planned, now_ns);
        }
        assert_int_equal(checksum, cases[i / 2].checksum);
        assert_int_equal(least_tokens, cases[i / 2].least_tokens);
        assert_int_equal(asked_tokens, cases[i / 2].asked_tokens);
        rig_fini(&rig);
        buffer_fini(&spec);
    }
}

static void check_first_turn(struct rig *rig, const struct planned_request *planned)
{
    struct request_draft *want = request_draft_new(&rig->source, &rig->client, &planned->arrival);
    request_draft_build(want);
    assert_true(text_equals(planned->draft->body.data, want->body.data));
    request_draft_free(want);
}

TEST(each_request_gets_its_own_body_past_warmups_and_skips_within_the_memory_bound)
{
    static const char *const loads[] = {
        "{rate: 40, duration: 3s, warmup: 1s}",
        "{rate: 40, requests: 60, warmup: 9}",
        "{concurrency: 12, duration: 3s, warmup: 1s}",
        "{concurrency: 12, requests: 60, warmup: 9}",
    };
    const int64_t most_bytes = 1000 * 1000;
    const int64_t largest_bytes = 2 * 6 * 20000;
    for (size_t i = 0; i < ARRAY_LENGTH(loads); i++) {
        struct buffer spec = {0};
        struct rig rig;
        buffer_format(&spec,
                      "load: %s\nprompt: {tokens: {min: 1, max: 20000, dist: uniform}, turns: %d}",
                      loads[i], 1 + (int)(i % 2));
        rig_init(&rig, spec.data, "aa", most_bytes);
        int64_t now_ns = 0;
        int64_t measured = 0;
        int64_t peak_bytes = 0;
        for (struct planned_request planned; take(&rig, &now_ns, &planned);) {
            peak_bytes = greatest(peak_bytes, build_queue_bytes(rig.lookahead.builds));
            if (planned.turn == 0)
                check_first_turn(&rig, &planned);
            answer(&rig, planned, now_ns + 400 * MILLISECOND_NS);
            measured += !planned.warmup;
            if (measured == 5)
                pacer_skip_to(&rig.pacer, now_ns + 300 * MILLISECOND_NS);
        }
        assert_true(measured > 10);
        assert_in_range(peak_bytes, LONG_BODY_BYTES, most_bytes + largest_bytes);
        rig_fini(&rig);
        buffer_fini(&spec);
    }
}

static size_t count_threads(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/task");
    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

TEST(only_long_prompts_get_a_thread_and_it_builds_the_opening_burst_unasked)
{
    struct rig rig;
    struct planned_request planned;
    int64_t now_ns = 0;
    size_t threads = count_threads();
    rig_init(&rig, "load: {concurrency: 8, requests: 50}\nprompt: {tokens: 4000}", "a", INT32_MAX);
    while (take(&rig, &now_ns, &planned))
        answer(&rig, planned, now_ns);
    assert_true(count_threads() <= threads);
    rig_fini(&rig);

    rig_init(&rig, "load: {concurrency: 8, requests: 50}\nprompt: {tokens: 20000}", "a", INT32_MAX);
    assert_int_equal(build_queue_bytes(rig.lookahead.builds), 8 * 6 * 20000);
    while (build_queue_is_busy(rig.lookahead.builds))
        uv_sleep(1);
    for (int user = 0; user < 8; user++) {
        assert_true(lookahead_take(&rig.lookahead, 0, &planned));
        request_draft_free(planned.draft);
    }
    rig_fini(&rig);
}

/* A job that runs until the test lets it end. */
struct held_job {
    struct build_job job;
    sem_t started;
    sem_t may_end;
    int free_count;
};

static void hold(void *argument)
{
    struct held_job *held = argument;
    sem_post(&held->started);
    sem_wait(&held->may_end);
}

static void count_free(void *argument)
{
    struct held_job *held = argument;
    held->free_count++;
}

TEST(the_loop_never_waits_for_a_job_and_an_awaited_one_goes_first)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct build_queue *queue = build_queue_new(&loop, stop_loop, &loop);
    struct held_job jobs[3] = {0};
    for (struct held_job *held = jobs; held < jobs + ARRAY_LENGTH(jobs); held++) {
        held->job = (struct build_job){.build = hold, .free_owner = count_free, .owner = held};
        sem_init(&held->started, 0, 0);
        sem_init(&held->may_end, 0, 0);
        assert_true(build_queue_add(queue, &held->job, 1));
    }
    sem_wait(&jobs[0].started);
    build_job_discard(&jobs[0].job);
    assert_int_equal(jobs[0].free_count, 0);
    assert_false(build_job_collect(&jobs[2].job));
    sem_post(&jobs[0].may_end);
    sem_wait(&jobs[2].started);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(jobs[0].free_count, 1);
    build_job_discard(&jobs[1].job);
    assert_int_equal(jobs[1].free_count, 1);
    sem_post(&jobs[2].may_end);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_true(build_job_collect(&jobs[2].job));
    assert_int_equal(build_queue_bytes(queue), 0);
    build_queue_free(queue);
    loop_finish(&loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_long_prompts_get_a_thread_and_it_builds_the_opening_burst_unasked),
        cmocka_unit_test(a_run_sends_the_same_bytes_as_ever_whatever_the_memory_bound),
        cmocka_unit_test(
            each_request_gets_its_own_body_past_warmups_and_skips_within_the_memory_bound),
        cmocka_unit_test(the_loop_never_waits_for_a_job_and_an_awaited_one_goes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
