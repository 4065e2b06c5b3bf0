#include "agent/load/preflight.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/llm/model_discovery.h"
#include "agent/load/cache_marks.h"
#include "agent/load/dispatcher_opening.h"
#include "agent/load/preconnect.h"
#include "agent/load/preflight_request.h"
#include "agent/load/request_corrections.h"
#include "agent/load/retry_schedule.h"
#include "common/clock.h"
#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/plan/documents.h"

enum {
    FEWEST_FIT_WORDS = 64,

    /* What a request reserves until the server has counted one. */
    UNMEASURED_TOKENS_PER_WORD = 2,
    UNMEASURED_OVERHEAD_TOKENS = 16,
};

static const int64_t CONNECT_TIMEOUT_NS = 5 * SECOND_NS;

/* While the long prompts of the opening burst are being built. */
static const int64_t BUILD_PAUSE_NS = 5 * MILLISECOND_NS;

/* While other targets' requests have reserved the room that this one needs. */
static const int64_t BUDGET_PAUSE_NS = 50 * MILLISECOND_NS;

/* A fit is discarded if the token count does not grow with the prompt, as with a mock server or a
 * truncated prompt. */
static const double FEWEST_TOKENS_PER_WORD = 0.2;
static const double MOST_TOKENS_PER_WORD = 10;
static const double CUT_PROMPT_SHARE = 0.95;

/* PHASE_CHECK sends a short request to check the target. PHASE_FIT sends one of half the usual
 * length, which gives the tokens per word. Unless that is exactly one, PHASE_REFIT refines it at
 * the usual length. PHASE_OPEN opens the connections that the load will need. */
enum phase {
    PHASE_DISCOVER,
    PHASE_CHECK,
    PHASE_FIT,
    PHASE_REFIT,
    PHASE_OPEN,
    PHASE_DONE,
};

struct preflight {
    struct target_runner *runner;
    struct llm_client *client;
    preflight_handler *handler;
    void *owner;
    struct timer *timer;
    char id[RANDOM_ID_BYTES];

    enum phase phase;
    int64_t began_ns;
    bool is_cut_short;
    struct preflight_failure failure; /* what it would fail with, if it ended now */
    bool has_failed;
    int request_count;
    struct retry_schedule retries;
    struct request_corrections corrections;
    int64_t words;
    struct reservation reservation;
    int64_t check_input_tokens;
    int64_t likely_answer_ns; /* of a request of the run */
};

static const struct plan *plan_of(const struct preflight *preflight)
{
    return preflight->runner->source.plan;
}

static void go_to(struct preflight *preflight, enum phase phase, int64_t pause_ns)
{
    preflight->phase = phase;
    timer_start(preflight->timer, pause_ns);
}

static void note_failure(struct preflight *preflight, enum request_status status,
                         int64_t http_status, const char *text)
{
    preflight->failure.status = status;
    preflight->failure.http_status = http_status;
    error_set(&preflight->failure.cause, "%s", text);
    preflight->failure.message = preflight->failure.cause;
}

/* Ends with the failure that was noted last. */
static void fail(struct preflight *preflight)
{
    preflight->has_failed = true;
    go_to(preflight, PHASE_DONE, 0);
}

/* Ends without a failure, once the quota that its requests took is back. */
static void pass(struct preflight *preflight)
{
    if (preflight->client->quirks.rejects_cache_marks)
        target_runner_warn(preflight->runner,
                           "the model refuses cache marks, so none were sent, and it may cache "
                           "nothing; `prompt.cache: none` tries none");
    go_to(preflight, PHASE_OPEN,
          retry_schedule_quota_pause_ns(&preflight->retries, clock_monotonic_ns()));
}

static struct error describe_error(const struct preflight *preflight,
                                   const struct llm_result *result)
{
    struct error problem;
    error_set(&problem, "%s", result->record.error);
    if (result->retry_after_ns > 0)
        error_set(&problem, "%s; it asks for a wait of %s, and the preflight waits up to %s in all",
                  problem.text, label_duration(result->retry_after_ns).text,
                  label_duration(retry_schedule_longest_ns(plan_of(preflight))).text);
    return problem;
}

/* The same after its status. */
static struct error describe_failure(const struct preflight *preflight,
                                     const struct llm_result *result)
{
    const struct record *record = &result->record;
    struct error problem = describe_error(preflight, result);
    if (record_has_status(record, STATUS_HTTP))
        error_set(&problem, "HTTP %lld: %s", (long long)record->http_status, problem.text);
    else
        error_set(&problem, "%s: %s", record->status, problem.text);
    return problem;
}

static void note_failed_answer(struct preflight *preflight, const struct llm_result *result)
{
    const struct record *record = &result->record;
    const char *advice = llm_client_advice(preflight->client, record->http_status);
    /* A bad vector or score is no sign of a wrong URL. */
    if (record_has_status(record, STATUS_MALFORMED) && !plan_sends_documents(plan_of(preflight)))
        advice = "; check --url and --api";
    struct error cause;
    error_set(&cause, "%s%s", describe_failure(preflight, result).text, advice);
    note_failure(preflight, text_index(REQUEST_STATUS_NAMES, record->status), record->http_status,
                 cause.text);
    error_set(&preflight->failure.message, "%s%s", describe_error(preflight, result).text, advice);
}

/* False if the request is not worth sending again. */
static bool retry(struct preflight *preflight, const struct llm_result *result)
{
    int64_t pause_ns = retry_schedule_next_pause_ns(&preflight->retries, &result->record,
                                                    result->retry_after_ns, clock_monotonic_ns());
    if (pause_ns == NEVER_NS)
        return false;
    go_to(preflight, preflight->phase, pause_ns);
    return true;
}

static void begin_fit(struct preflight *preflight, const struct record *record)
{
    const struct plan *plan = plan_of(preflight);
    target_runner_note_output(preflight->runner, preflight->corrections.limit, record);
    preflight->check_input_tokens = record->input_tokens;
    preflight->likely_answer_ns =
        preconnect_likely_answer_ns(plan, record, preflight->corrections.own_limit);
    preflight->words = greatest(FEWEST_FIT_WORDS, preflight_tokens_to_fit(plan) / 2);
    corrections_shorten_limit(&preflight->corrections);
    if (plan->prompts || record->input_tokens == UNKNOWN)
        pass(preflight);
    else
        go_to(preflight, PHASE_FIT, 0);
}

/* If the run's limits vary, its longer answers may still have tokens. */
static void on_limit_spent_on_reasoning(struct preflight *preflight, const struct record *record)
{
    bool limits_vary = !field_is(plan_of(preflight)->output.tokens, "dist", "constant");
    struct error cause;
    error_set(&cause,
              "the model spent all %lld output tokens on reasoning that it does not show, "
              "so there is no first token to time; raise --output-tokens",
              (long long)preflight->corrections.limit);
    if (limits_vary) {
        target_runner_warn(preflight->runner, cause.text);
        begin_fit(preflight, record);
    } else {
        note_failure(preflight, STATUS_EMPTY, record->http_status, cause.text);
        fail(preflight);
    }
}

/* Gateways report a limit that their provider rejects as a fault of their own. */
static void on_failed_check(struct preflight *preflight, const struct llm_result *result)
{
    const struct record *record = &result->record;
    note_failed_answer(preflight, result);
    if (retry(preflight, result))
        return;
    bool may_be_the_limit = record->http_status >= 500 || record_has_status(record, STATUS_EMPTY) ||
                            record_has_status(record, STATUS_STREAM_ERROR);
    if (may_be_the_limit && result->retry_after_ns == 0 &&
        corrections_insist_on_own_limit(&preflight->corrections)) {
        go_to(preflight, PHASE_CHECK, 0);
        return;
    }
    fail(preflight);
}

static void on_check_answer(struct preflight *preflight, const struct llm_result *result)
{
    const struct record *record = &result->record;
    /* A filter that objects to random words says nothing of the run's prompts. */
    bool was_refused = record->refused == 1;
    if (corrections_learn(&preflight->corrections, result)) {
        go_to(preflight, PHASE_CHECK, 0);
    } else if (corrections_limit_went_on_reasoning(&preflight->corrections, record)) {
        on_limit_spent_on_reasoning(preflight, record);
    } else if (record_failed(record) && !was_refused) {
        on_failed_check(preflight, result);
    } else if (preflight->client->target->http2 && !result->used_http2) {
        note_failure(preflight, STATUS_MALFORMED, record->http_status,
                     "the spec asks for HTTP/2, and the server does not offer it");
        fail(preflight);
    } else {
        begin_fit(preflight, record);
    }
}

/* The run goes ahead with the fit as it stands. */
static void abandon_fit(struct preflight *preflight, const char *cause)
{
    struct error warning;
    error_set(&warning,
              "prompt lengths were %s to this server's tokenizer, so they may differ from those "
              "asked for: %s",
              preflight->phase == PHASE_FIT ? "not fitted" : "only roughly fitted", cause);
    target_runner_warn(preflight->runner, warning.text);
    pass(preflight);
}

static void abandon_implausible_fit(struct preflight *preflight, int64_t input_tokens)
{
    struct error cause;
    if (input_tokens == UNKNOWN)
        error_set(&cause, "it gave no count for %lld words", (long long)preflight->words);
    else
        error_set(&cause, "it counted %lld tokens for %d words, and %lld for %lld",
                  (long long)preflight->check_input_tokens, PREFLIGHT_SHORT_WORDS,
                  (long long)input_tokens, (long long)preflight->words);
    abandon_fit(preflight, cause.text);
}

static void on_fit_answer(struct preflight *preflight, const struct llm_result *result)
{
    const struct record *record = &result->record;
    if (record_failed(record) && !record_has_status(record, STATUS_EMPTY)) {
        if (!retry(preflight, result))
            abandon_fit(preflight, describe_failure(preflight, result).text);
        return;
    }
    const struct plan *plan = plan_of(preflight);
    struct word_fit *fit = &preflight->runner->source.fit;
    double slope = (double)(record->input_tokens - preflight->check_input_tokens) /
                   (double)(preflight->words - PREFLIGHT_SHORT_WORDS);
    bool was_cut =
        preflight->phase == PHASE_REFIT && slope < CUT_PROMPT_SHARE * fit->tokens_per_word;
    if (slope < FEWEST_TOKENS_PER_WORD || slope > MOST_TOKENS_PER_WORD || was_cut) {
        abandon_implausible_fit(preflight, record->input_tokens);
        return;
    }
    double check_words = (double)(PREFLIGHT_SHORT_WORDS + preflight_other_words(plan));
    fit->tokens_per_word = slope;
    fit->overhead_tokens = (double)preflight->check_input_tokens - slope * check_words;
    int64_t words =
        words_for_tokens(fit, (double)preflight_tokens_to_fit(plan) - fit->overhead_tokens);
    bool refit = preflight->phase == PHASE_FIT && slope != 1 && words > preflight->words &&
                 preflight->retries.quota_waits == 0;
    preflight->words = words;
    if (refit)
        go_to(preflight, PHASE_REFIT, 0);
    else
        pass(preflight);
}

static void on_answer(void *argument, struct llm_result *result)
{
    struct preflight *preflight = argument;
    budget_settle(&preflight->runner->context->budget, &preflight->reservation, &result->record);
    retry_schedule_note(&preflight->retries, &result->record, result->retry_after_ns,
                        clock_monotonic_ns());
    if (preflight->phase == PHASE_CHECK)
        on_check_answer(preflight, result);
    else if (preflight->phase != PHASE_DONE) /* or else it was cut short */
        on_fit_answer(preflight, result);
    record_fini(&result->record);
}

/* The server may ignore the limit, and must not then run through the budget. */
static int64_t most_token_events(const struct preflight *preflight)
{
    const struct budget *budget = &preflight->runner->context->budget;
    int64_t limit = preflight->corrections.limit;
    double affordable = budget_room_for_output(budget, preflight->reservation.price);
    return limit + 1 + (int64_t)fmin((double)(3 * limit + 64), affordable);
}

static void send_request(struct preflight *preflight)
{
    char request_id[NAME_BYTES];
    snprintf(request_id, sizeof request_id, "preflight-%.8s-%d", preflight->id,
             ++preflight->request_count);
    struct llm_call call = preflight_call(preflight->client, plan_of(preflight), request_id,
                                          preflight->words, preflight->corrections.limit);
    call.hang_up_after = most_token_events(preflight);
    call.connect_timeout_ns = CONNECT_TIMEOUT_NS;
    llm_client_send(preflight->client, &call, on_answer, preflight);
}

static void on_discovered(void *argument, const struct discovery_failure *failure)
{
    struct preflight *preflight = argument;
    if (preflight->is_cut_short)
        return;
    bool has_no_list = failure && (failure->http_status == 404 || failure->http_status == 405);
    if (failure && !(has_no_list && preflight->client->dialect->model_is_optional)) {
        note_failure(preflight, failure->status, failure->http_status, failure->text);
        fail(preflight);
    } else {
        go_to(preflight, plan_of(preflight)->preflight ? PHASE_CHECK : PHASE_DONE, 0);
    }
}

static void discover_model(struct preflight *preflight)
{
    struct llm_client *client = preflight->client;
    if (client->model.length == 0 && client->dialect->model_list_key)
        model_discovery_start(client, CONNECT_TIMEOUT_NS, on_discovered, preflight);
    else
        on_discovered(preflight, NULL);
}

static int64_t likely_input_tokens(const struct preflight *preflight)
{
    if (preflight->phase == PHASE_REFIT)
        return preflight_tokens_to_fit(plan_of(preflight));
    int64_t words = preflight->words + preflight_other_words(plan_of(preflight));
    return words * UNMEASURED_TOKENS_PER_WORD +
           greatest(UNMEASURED_OVERHEAD_TOKENS, preflight->check_input_tokens);
}

static void send_within_limits(struct preflight *preflight)
{
    struct target_runner_context *context = preflight->runner->context;
    int64_t wait_ns = rate_limiter_take(context->assignment->rate_limiter, clock_monotonic_ns());
    if (wait_ns > 0) {
        go_to(preflight, preflight->phase, wait_ns);
        return;
    }
    preflight->reservation = target_runner_reservation(
        preflight->runner, likely_input_tokens(preflight), preflight->corrections.limit);
    enum limit_kind limit = budget_reserve(&context->budget, &preflight->reservation);
    if (limit == LIMIT_NONE) {
        send_request(preflight);
        return;
    }
    if (context->budget.reservation_count > 0) {
        go_to(preflight, preflight->phase, BUDGET_PAUSE_NS);
        return;
    }
    if (preflight->phase == PHASE_REFIT) {
        abandon_fit(preflight, "`limits` left no room for another request");
        return;
    }
    preflight->failure.exceeded_limit = limit;
    /* A coordinator of 0.1.0 matches this sentence, so it must not change. */
    error_set(&preflight->failure.cause, "the %s limit is too small even for the preflight",
              limit_kind_name(limit));
    fail(preflight);
}

static void on_opened(void *argument, struct opening_result result)
{
    struct preflight *preflight = argument;
    preconnect_note_result(preflight->runner, result);
    go_to(preflight, PHASE_DONE, 0);
}

static void open_connections(struct preflight *preflight)
{
    if (preflight->retries.quota_waits == 0 && preconnect_is_allowed(preflight->runner))
        preconnect_start(preflight->runner, preflight->likely_answer_ns, on_opened, preflight);
    else
        go_to(preflight, PHASE_DONE, 0);
}

static void run_phase(void *argument)
{
    struct preflight *preflight = argument;
    const struct preflight_failure *failure = preflight->has_failed ? &preflight->failure : NULL;
    if (preflight->phase == PHASE_DONE && !failure && target_runner_build_ahead(preflight->runner))
        go_to(preflight, PHASE_DONE, BUILD_PAUSE_NS);
    else if (preflight->phase == PHASE_DONE)
        preflight->handler(preflight->owner, preflight->runner, failure);
    else if (preflight->phase == PHASE_DISCOVER)
        discover_model(preflight);
    else if (preflight->phase == PHASE_OPEN)
        open_connections(preflight);
    else
        send_within_limits(preflight);
}

struct preflight *preflight_start(uv_loop_t *loop, struct target_runner *runner,
                                  preflight_handler *handler, void *owner)
{
    struct preflight *preflight = memory_new(1, sizeof *preflight);
    *preflight = (struct preflight){
        .runner = runner,
        .client = &runner->client,
        .handler = handler,
        .owner = owner,
        .timer = timer_new(loop, run_phase, preflight),
        .began_ns = clock_monotonic_ns(),
        .words = PREFLIGHT_SHORT_WORDS,
    };
    corrections_init(&preflight->corrections, &runner->client,
                     preflight_usual_output_tokens(plan_of(preflight)));
    retry_schedule_init(&preflight->retries, plan_of(preflight), clock_monotonic_ns());
    random_id(preflight->id);
    go_to(preflight, PHASE_DISCOVER, 0);
    return preflight;
}

void preflight_free(struct preflight *preflight)
{
    if (!preflight)
        return;
    dispatcher_stop_opening(preflight->client);
    timer_free(preflight->timer);
    free(preflight);
}

static void fail_for_lack_of_time(struct preflight *preflight)
{
    int64_t waited_ns = clock_monotonic_ns() - preflight->began_ns;
    struct error cause;
    error_set(&cause, "no answer in %s, and the schedule could wait no longer",
              label_duration((waited_ns + SECOND_NS / 2) / SECOND_NS * SECOND_NS).text);
    if (!preflight->failure.cause.text[0])
        note_failure(preflight, STATUS_TIMEOUT, UNKNOWN, cause.text);
    fail(preflight);
}

void preflight_cut_short(struct preflight *preflight)
{
    preflight->is_cut_short = true;
    if (preflight->phase < PHASE_FIT)
        fail_for_lack_of_time(preflight);
    else if (preflight->phase < PHASE_OPEN)
        abandon_fit(preflight, "the schedule could wait no longer for its answer");
    dispatcher_stop_opening(preflight->client);
    go_to(preflight, PHASE_DONE, 0);
    llm_client_cancel_all(preflight->client);
}
