#include "agent/load/target_runner.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/load/dispatcher.h"
#include "agent/load/pacer_late_start.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"

/* If the load begins later than this, what was due before is skipped: catching up would send a
 * burst, and blame the server for it. */
static const int64_t LATEST_START_NS = SECOND_NS;

/* A scheduled run gives a target up only for failures that each take this long. */
static const int64_t LONG_FAILURE_NS = 5 * SECOND_NS;

/* A request that waits for its body starts when the build queue says so, and not by this. */
static const int64_t BUILD_RECHECK_NS = SECOND_NS;

static const int64_t LEAST_SILENCE_NS = 10 * SECOND_NS;
static const int64_t SILENCE_CHECK_PERIOD_NS = 250 * MILLISECOND_NS;

struct request {
    struct target_runner *runner;
    struct planned_request planned;
    struct reservation reservation;
    int64_t origin_ns; /* the context's when this request started; that one drifts */

    /* As things stood when it started. Each may be UNKNOWN. */
    int64_t cacheable_tokens;
    int64_t idle_from_ns;
};

static void time_out_silent_requests(void *argument)
{
    struct target_runner *runner = argument;
    struct error failure;
    error_set(&failure, "silent for %s, and the schedule could wait no longer",
              label_duration(runner->longest_silence_ns).text);
    dispatcher_time_out_silent(&runner->client, clock_monotonic_ns() - runner->longest_silence_ns,
                               failure.text);
    timer_start(runner->silence_timer, SILENCE_CHECK_PERIOD_NS);
}

void target_runner_watch_for_silence(struct target_runner *runner)
{
    int64_t left_ns = runner->context->assignment->patience_ends_ns - clock_monotonic_ns();
    runner->longest_silence_ns = greatest(LEAST_SILENCE_NS, left_ns / 2 / SECOND_NS * SECOND_NS);
    timer_start(runner->silence_timer, greatest(0, left_ns));
}

void target_runner_warn(struct target_runner *runner, const char *problem)
{
    struct error earlier = runner->warning;
    error_set(&runner->warning, "%s%s%s", earlier.text, earlier.text[0] ? "; and that " : "",
              problem);
}

bool target_runner_init(struct target_runner *runner, uv_loop_t *loop,
                        struct target_runner_context *context, size_t index, struct error *error)
{
    const struct assignment *assignment = context->assignment;
    const struct plan *plan = &assignment->plan;
    runner->context = context;
    runner->index = index;
    runner->silence_timer = timer_new(loop, time_out_silent_requests, runner);
    runner->source = (struct prompt_source){
        .plan = plan,
        .nonce = random_seed_from(assignment->run),
        .fit = WORD_FIT_UNMEASURED,
    };
    snprintf(runner->source.name_start, sizeof runner->source.name_start, "%.*s-%zu-",
             REQUEST_ID_RUN_BYTES, assignment->run, index);
    runner->lookahead = (struct lookahead){
        .pacer = &runner->pacer,
        .source = &runner->source,
        .client = &runner->client,
        .builds = build_queue_new(loop, context->on_progress, context->owner),
        .most_bytes = LOOKAHEAD_BYTES_PER_RUN / (int64_t)plan->target_count,
    };
    cacheable_init(&runner->cacheable, assignment);
    pacer_init(&runner->pacer, plan, &assignment->share, assignment->stream_limit);
    if (takeover_is_set(&assignment->takeover))
        pacer_take_over(&runner->pacer, &assignment->takeover, index);
    return llm_client_init(&runner->client, loop, &plan->targets[index], assignment->region,
                           context->between_reads, error);
}

void target_runner_drop_next(struct target_runner *runner)
{
    if (runner->next)
        request_draft_free(runner->next->planned.draft);
    free(runner->next);
    runner->next = NULL;
}

void target_runner_fini(struct target_runner *runner)
{
    timer_free(runner->silence_timer);
    target_runner_drop_next(runner);
    pacer_fini(&runner->pacer);
    lookahead_fini(&runner->lookahead);
    cacheable_fini(&runner->cacheable);
    llm_client_fini(&runner->client);
}

json_t *target_runner_describe(const struct target_runner *runner)
{
    if (runner->has_failed_preflight || runner->phase == RUNNER_PREPARING)
        return json_pack("{sb}", runner->has_failed_preflight ? "failed" : "pending", true);
    char model[256];
    text_clean(model, sizeof model, buffer_text(&runner->client.model));
    json_t *description = json_pack("{ss}", "model", model);
    field_set_number(description, "tokens_per_word", runner->source.fit.tokens_per_word);
    field_set_number(description, "overhead_tokens", runner->source.fit.overhead_tokens);
    field_set_integer(description, "connections", runner->opened_connections);
    char warning[sizeof runner->warning.text];
    text_clean(warning, sizeof warning, runner->warning.text);
    if (warning[0])
        field_set_text(description, "warning", warning);
    return description;
}

static int64_t run_time_ns(const struct target_runner *runner)
{
    return clock_monotonic_ns() - runner->context->origin_ns;
}

/* A light probe would else be left with few requests, or with none. */
static bool sends_all_however_late(const struct assignment *assignment)
{
    if (takeover_is_set(&assignment->takeover))
        return assignment->takeover.positions.count > 0;
    return assignment_is_probe(assignment);
}

int64_t target_runner_begin(struct target_runner *runner)
{
    const struct assignment *assignment = runner->context->assignment;
    bool follows_gap = assignment->takeover.from_ns > 0;
    int64_t now_ns = run_time_ns(runner);
    runner->phase = RUNNER_SENDING;
    if (sends_all_however_late(assignment)) {
        pacer_delay_to(&runner->pacer, now_ns);
        return 0;
    }
    if (now_ns < LATEST_START_NS && !follows_gap)
        return 0;
    pacer_skip_to(&runner->pacer, now_ns);
    /* Skipping hours of arrivals takes time itself. */
    pacer_skip_to(&runner->pacer, run_time_ns(runner));
    return follows_gap ? 0 : now_ns;
}

bool target_runner_build_ahead(struct target_runner *runner)
{
    lookahead_begin(&runner->lookahead);
    return build_queue_is_busy(runner->lookahead.builds);
}

/* Within the measured time, so that every report counts it. */
static int64_t time_of_failed_preflight(const struct target_runner *runner)
{
    const struct assignment *assignment = runner->context->assignment;
    return greatest(assignment->takeover.from_ns, sequence_measuring_start_ns(&assignment->plan));
}

struct record target_runner_record_failed_preflight(struct target_runner *runner)
{
    const struct preflight_failure *failure = &runner->preflight_failure;
    bool is_probe = assignment_is_probe(runner->context->assignment);
    runner->phase = is_probe ? RUNNER_GIVEN_UP : RUNNER_RETRYING;
    runner->failed_ns = time_of_failed_preflight(runner);
    struct record record;
    char id[RANDOM_ID_BYTES];
    struct error message;
    record_init(&record);
    random_id(id);
    snprintf(record.request_id, sizeof record.request_id, "preflight-%.8s", id);
    text_clean(record.target, sizeof record.target, runner->client.target->name);
    record.warmup = false;
    record.stage = (int64_t)pacer_stage_at(&runner->pacer, runner->failed_ns) + 1;
    record.due_us = nearest_us(runner->failed_ns);
    record.start_us = record.due_us;
    record_set_status(&record, failure->status);
    record.http_status = failure->http_status;
    error_set(&message, "the preflight failed: %s", failure->message.text);
    text_clean(record.error, sizeof record.error, message.text);
    return record;
}

void target_runner_note_output(struct target_runner *runner, int64_t limit,
                               const struct record *record)
{
    /* Token events are no sure count: an opaque answer has one for each read. */
    if (text_equals(record->token_source, "usage"))
        runner->largest_overrun = greatest(runner->largest_overrun, record->output_tokens - limit);
}

struct reservation target_runner_reservation(const struct target_runner *runner,
                                             int64_t input_tokens, int64_t output_limit)
{
    return (struct reservation){
        .price = &runner->client.target->price,
        .input_tokens = input_tokens,
        .output_tokens = output_limit + runner->largest_overrun,
    };
}

static void write_place_in_plan(struct record *record, const struct request *request,
                                int64_t start_ns)
{
    const struct planned_request *planned = &request->planned;
    const struct prompt *prompt = &planned->draft->prompt;
    record->warmup = planned->warmup;
    record->stage = planned->warmup ? UNKNOWN : (int64_t)planned->stage + 1;
    record->conversation = planned->arrival.warmup ? UNKNOWN : planned->arrival.conversation;
    record->turn = planned->turn + 1;
    record->due_us = nearest_us(planned->due_ns);
    record->start_us = greatest(record->due_us, nearest_us(start_ns - request->origin_ns));
    record->lag_us = record->start_us - record->due_us;
    text_clean(record->part, sizeof record->part, prompt->part);
    record->prefix_group = prompt->prefix_group;
    record->asked_input_tokens = prompt->asked_input_tokens;
    record->least_input_tokens = prompt->least_input_tokens;
    record->asked_output_tokens = prompt->output_tokens > 0 ? prompt->output_tokens : UNKNOWN;
}

static void write_place_in_script(struct record *record, const struct planned_request *planned)
{
    const struct conversation_script *script = &planned->arrival.script;
    int64_t subagent = planned->flow->script->requests[planned->turn].subagent;
    struct buffer name = {0};
    buffer_append(&name, script->name.data, script->name.length);
    text_clean(record->conversation_name, sizeof record->conversation_name, buffer_text(&name));
    buffer_fini(&name);
    record->conversation_requests = script->request_count;
    record->subagent = subagent > 0 ? subagent : UNKNOWN;
}

/* Call it after write_place_in_plan. */
static void write_place_in_conversation(struct record *record, const struct request *request)
{
    const struct planned_request *planned = &request->planned;
    if (planned->flow->script)
        write_place_in_script(record, planned);
    else if (planned->arrival.turns > 1)
        record->conversation_requests = planned->arrival.turns;
    if (request->idle_from_ns != UNKNOWN)
        record->idle_us = greatest(0, record->start_us - nearest_us(request->idle_from_ns));
    record->cacheable_tokens = request->cacheable_tokens;
}

/* The client may hold a request for a while after its answer, to see what becomes of the
 * connection. */
static int64_t closing_ns(const struct llm_result *result)
{
    if (result->record.e2e_us == UNKNOWN)
        return 0;
    return greatest(0,
                    result->ended_ns - result->start_ns - result->record.e2e_us * MICROSECOND_NS);
}

static struct request_outcome outcome_of(const struct llm_result *result, int64_t ended_ns)
{
    const struct record *record = &result->record;
    return (struct request_outcome){
        .ended_ns = ended_ns,
        .closing_ns = closing_ns(result),
        .is_answered = record_has_status(record, STATUS_OK),
        .has_failed = record_failed(record),
        .retry_after_ns = result->retry_after_ns,
        .input_tokens =
            record->input_tokens == UNKNOWN ? record->asked_input_tokens : record->input_tokens,
    };
}

/* A run for a count waits for each request in turn, so a target that hangs, or sends its users away
 * for long, would keep the schedule's next slot from all the others. */
static bool would_outlast_patience(const struct target_runner *runner,
                                   const struct llm_result *result)
{
    const struct assignment *assignment = runner->context->assignment;
    if (!assignment_is_probe(assignment) || !record_failed(&result->record) ||
        runner->last_request_succeeded)
        return false;
    int64_t now_ns = clock_monotonic_ns();
    int64_t attempt_ns = now_ns - result->start_ns + result->retry_after_ns;
    return attempt_ns >= LONG_FAILURE_NS && now_ns + attempt_ns > assignment->patience_ends_ns;
}

/* A warm-up request that fails in the measured time is counted, or else a server that hangs could
 * hide its failures. So is one that was to prime the cache, since it ends a measured conversation.
 */
static bool failure_is_measured(const struct request *request, int64_t now_ns)
{
    return !request->planned.arrival.warmup ||
           pacer_is_measuring_time(&request->runner->pacer, now_ns);
}

static void on_answer(void *argument, struct llm_result *result)
{
    struct request *request = argument;
    struct target_runner *runner = request->runner;
    struct target_runner_context *context = runner->context;
    int64_t now_ns = result->ended_ns - context->origin_ns;
    if (would_outlast_patience(runner, result)) {
        runner->phase = RUNNER_GIVEN_UP;
        runner->failed_ns = now_ns;
    }
    runner->last_request_succeeded = record_has_status(&result->record, STATUS_OK);
    if (record_failed(&result->record) && failure_is_measured(request, now_ns))
        request->planned.warmup = false;
    write_place_in_plan(&result->record, request, result->start_ns);
    write_place_in_conversation(&result->record, request);
    if (runner->last_request_succeeded)
        cacheable_add_answered(&runner->cacheable, &request->planned);
    target_runner_note_output(runner, result->record.asked_output_tokens, &result->record);
    budget_settle(&context->budget, &request->reservation, &result->record);
    lookahead_pass_on(&runner->lookahead, &request->planned, result);
    pacer_end_request(&runner->pacer, request->planned, outcome_of(result, now_ns));
    context->on_record(context->owner, &result->record, result->capture);
    free(request);
}

static void note_history(struct request *request)
{
    const struct planned_request *planned = &request->planned;
    const struct earlier_answer *earlier =
        conversation_flow_earlier_answer(planned->flow, planned->turn);
    request->idle_from_ns = earlier ? earlier->ended_ns : UNKNOWN;
    request->cacheable_tokens = cacheable_tokens(&request->runner->cacheable, planned);
}

static void send_request(struct request *request)
{
    struct target_runner *runner = request->runner;
    const struct plan *plan = runner->source.plan;
    const struct planned_request *planned = &request->planned;
    struct request_draft *draft = planned->draft;
    /* Before the body is taken, which frees the given turn. */
    struct answer_checks checks =
        answer_checks_for(plan, runner->client.target, draft->given.fields, draft->given.expected,
                          draft->prompt.output_tokens);
    struct llm_call call = {
        .names = draft->names,
        .body = request_draft_take_body(draft),
        .body_hash = draft->body_hash,
        .hang_up_after = draft->prompt.hang_up_after,
        .checks = checks,
        .inputs = draft->documents.count,
        .keeps_answer = request_draft_has_next_turn(draft),
        .is_captured = plan->capture != CAPTURE_NONE,
    };
    dispatcher_send(&runner->client, &call, on_answer, request);
}

int64_t target_runner_next_ns(struct target_runner *runner, int64_t now_ns)
{
    lookahead_begin(&runner->lookahead);
    int64_t drafting_ns = lookahead_draft_near_requests(&runner->lookahead, now_ns);
    int64_t due_ns = pacer_next_ns(&runner->pacer, now_ns);
    if (due_ns <= now_ns && lookahead_is_behind(&runner->lookahead, now_ns))
        due_ns = now_ns + BUILD_RECHECK_NS;
    return due_ns == NEVER_NS ? NEVER_NS : least(due_ns, drafting_ns);
}

void target_runner_take_next(struct target_runner *runner, int64_t now_ns)
{
    struct planned_request planned;
    if (!lookahead_take(&runner->lookahead, now_ns, &planned))
        return;
    const struct prompt *prompt = &planned.draft->prompt;
    struct request *request = memory_new(1, sizeof *request);
    request->runner = runner;
    request->planned = planned;
    request->reservation =
        target_runner_reservation(runner, prompt->likely_input_tokens, prompt->output_tokens);
    runner->next = request;
}

enum limit_kind target_runner_start_next(struct target_runner *runner)
{
    struct request *request = runner->next;
    enum limit_kind limit = budget_reserve(&runner->context->budget, &request->reservation);
    if (limit != LIMIT_NONE)
        return limit;
    runner->next = NULL;
    request->origin_ns = runner->context->origin_ns;
    note_history(request);
    send_request(request);
    lookahead_refill(&runner->lookahead);
    return LIMIT_NONE;
}

bool target_runner_next_is_too_late(const struct target_runner *runner, int64_t now_ns)
{
    return pacer_is_too_late(&runner->pacer, runner->next->planned.due_ns, now_ns);
}

/* The record of a failed preflight stands for the first request that was not sent. */
static void discount_failed_preflight(const struct target_runner *runner, struct unsent *by_stage)
{
    if (!runner->has_failed_preflight)
        return;
    for (size_t stage = 0; stage < runner->source.plan->stage_count; stage++) {
        if (by_stage[stage].count > 0) {
            by_stage[stage].count--;
            return;
        }
    }
}

void target_runner_count_unsent(struct target_runner *runner, int64_t until_ns,
                                struct unsent *by_stage)
{
    if (runner->next && runner->source.plan->open_loop)
        unsent_add(by_stage, &runner->next->planned);
    pacer_count_unsent(&runner->pacer, until_ns, by_stage);
    discount_failed_preflight(runner, by_stage);
}

void target_runner_count_remaining(struct target_runner *runner, struct unsent *by_stage)
{
    pacer_count_remaining(&runner->pacer, runner->failed_ns, by_stage);
    discount_failed_preflight(runner, by_stage);
}

void target_runner_recover(struct target_runner *runner, struct unsent *by_stage)
{
    target_runner_count_unsent(runner, run_time_ns(runner), by_stage);
    pacer_skip_to(&runner->pacer, run_time_ns(runner));
    runner->phase = RUNNER_SENDING;
}
