#include "agent/load/preflight.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/llm/model_discovery.h"
#include "common/clock.h"
#include "common/event_loop.h"
#include "common/memory.h"
#include "common/plan/distribution.h"

enum {
    SHORT_WORDS = 8,
    SHORT_OUTPUT_TOKENS = 16,
    FEWEST_FIT_WORDS = 64,
    LONGEST_FIT_TOKENS = 4000,
    TRACE_TYPICAL_TOKENS = 1000,
    RETRIES = 3, /* for transient failures */
};

static const int64_t CONNECT_TIMEOUT_NS = 5 * SECOND_NS;
static const int64_t RETRY_PAUSE_NS = 300 * MILLISECOND_NS;

/* A fit is discarded if the token count does not grow with the prompt, as with a mock server or a
 * truncated prompt. */
static const double FEWEST_TOKENS_PER_WORD = 0.2;
static const double MOST_TOKENS_PER_WORD = 10;
static const double CUT_PROMPT_SHARE = 0.95;

/* PHASE_CHECK sends a short request to check the target. PHASE_FIT sends one of half the usual
 * length, which gives the tokens per word. Unless that is exactly one, PHASE_REFIT refines it at
 * the usual length. */
enum phase {
    PHASE_DISCOVER,
    PHASE_CHECK,
    PHASE_FIT,
    PHASE_REFIT,
    PHASE_DONE,
};

struct preflight {
    struct llm_client *client;
    struct prompt_source *source;
    struct budget *budget;
    struct rate_limiter *rate_limiter;
    preflight_handler *handler;
    void *owner;
    struct timer *timer;
    char id[RANDOM_ID_BYTES];

    enum phase phase;
    struct error failure;
    enum limit_kind exceeded_limit;
    int request_count;
    int retries;
    bool tried_other_limit_field;
    bool switched_for_ignored_limit; /* the first field was accepted, but not obeyed */
    int64_t words;
    struct reservation reservation;
    int64_t check_input_tokens;
};

static const struct plan *plan_of(const struct preflight *preflight)
{
    return preflight->source->plan;
}

static int64_t usual_tokens(const json_t *distribution)
{
    return distribution ? llround(distribution_mean(distribution)) : TRACE_TYPICAL_TOKENS;
}

static int64_t tokens_to_fit(const struct plan *plan)
{
    return least(usual_tokens(plan->prompt.tokens), LONGEST_FIT_TOKENS);
}

static bool has_system_prompt(const struct plan *plan)
{
    return plan->prompt.prefix_tokens > 0 || plan->prompt.system[0];
}

static void go_to(struct preflight *preflight, enum phase phase, int64_t pause_ns)
{
    preflight->phase = phase;
    timer_start(preflight->timer, pause_ns);
}

static void give_up(struct preflight *preflight, const struct record *record)
{
    const char *advice = llm_client_advice(preflight->client, record->http_status);
    if (record_has_status(record, STATUS_MALFORMED))
        advice = "; check --url and --api";
    if (record_has_status(record, STATUS_HTTP))
        error_set(&preflight->failure, "HTTP %lld: %s%s", (long long)record->http_status,
                  record->error, advice);
    else
        error_set(&preflight->failure, "%s: %s%s", record->status, record->error, advice);
    go_to(preflight, PHASE_DONE, 0);
}

static bool try_other_limit_field(struct preflight *preflight)
{
    struct llm_client *client = preflight->client;
    if (preflight->tried_other_limit_field || !client->dialect->api->has_two_limit_fields)
        return false;
    preflight->tried_other_limit_field = true;
    client->quirks.uses_max_completion_tokens = !client->quirks.uses_max_completion_tokens;
    return true;
}

static bool was_rejected(const struct record *record)
{
    return record->http_status == 400 || record->http_status == 422;
}

static bool correct_rejected_field(struct preflight *preflight, const struct llm_result *result)
{
    struct quirks *quirks = &preflight->client->quirks;
    if (!was_rejected(&result->record))
        return false;
    if (strstr(result->message, "stream_options") && !quirks->rejects_stream_options) {
        quirks->rejects_stream_options = true;
        return true;
    }
    return strstr(result->message, quirks_limit_field(quirks)) && try_other_limit_field(preflight);
}

/* If the answer is far over its limit, tries the other limit field once, and switches back if the
 * server rejects that. True if the check should be sent again. */
static bool correct_ignored_limit(struct preflight *preflight, const struct record *record)
{
    struct quirks *quirks = &preflight->client->quirks;
    if (preflight->switched_for_ignored_limit && was_rejected(record)) {
        quirks->uses_max_completion_tokens = !quirks->uses_max_completion_tokens;
        preflight->switched_for_ignored_limit = false;
        return true;
    }
    int64_t visible = record->output_tokens - greatest(0, record->reasoning_tokens);
    preflight->switched_for_ignored_limit =
        visible > 2 * preflight->reservation.output_tokens && try_other_limit_field(preflight);
    return preflight->switched_for_ignored_limit;
}

static bool had_only_hidden_reasoning(const struct preflight *preflight,
                                      const struct record *record)
{
    return record_has_status(record, STATUS_EMPTY) &&
           (record->reasoning_tokens > 0 || text_equals(record->finish_reason, "length") ||
            record->output_tokens >= preflight->reservation.output_tokens);
}

static bool is_transient(const struct record *record)
{
    return record->http_status == 429 || record->http_status >= 500 ||
           record_has_status(record, STATUS_STREAM_ERROR) ||
           record_has_status(record, STATUS_TRUNCATED) || record_has_status(record, STATUS_EMPTY);
}

static void retry_or_give_up(struct preflight *preflight, const struct record *record)
{
    if (is_transient(record) && preflight->retries++ < RETRIES)
        go_to(preflight, preflight->phase, RETRY_PAUSE_NS);
    else
        give_up(preflight, record);
}

/* A model that reasons first may spend all of the check's short limit on that, so try the run's own
 * limit. */
static void retry_with_full_output_limit(struct preflight *preflight)
{
    int64_t real_limit = usual_tokens(plan_of(preflight)->output.tokens);
    if (preflight->reservation.output_tokens < real_limit) {
        preflight->reservation.output_tokens = real_limit;
        go_to(preflight, PHASE_CHECK, 0);
        return;
    }
    error_set(&preflight->failure,
              "the model spent all %lld output tokens on reasoning that it does not show, "
              "so there is no first token to time; raise --output-tokens",
              (long long)real_limit);
    go_to(preflight, PHASE_DONE, 0);
}

static void begin_fit(struct preflight *preflight, const struct record *record)
{
    const struct plan *plan = plan_of(preflight);
    preflight->check_input_tokens = record->input_tokens;
    preflight->words = greatest(FEWEST_FIT_WORDS, tokens_to_fit(plan) / 2);
    preflight->reservation.output_tokens =
        least(preflight->reservation.output_tokens, SHORT_OUTPUT_TOKENS);
    go_to(preflight, plan->prompts || record->input_tokens == UNKNOWN ? PHASE_DONE : PHASE_FIT, 0);
}

static void on_check_answer(struct preflight *preflight, const struct llm_result *result)
{
    const struct record *record = &result->record;
    if (correct_rejected_field(preflight, result) || correct_ignored_limit(preflight, record)) {
        go_to(preflight, PHASE_CHECK, 0);
    } else if (had_only_hidden_reasoning(preflight, record)) {
        retry_with_full_output_limit(preflight);
    } else if (record_failed(record)) {
        retry_or_give_up(preflight, record);
    } else if (preflight->client->target->http2 && !result->used_http2) {
        error_set(&preflight->failure,
                  "the spec asks for HTTP/2, and the server does not offer it");
        go_to(preflight, PHASE_DONE, 0);
    } else {
        begin_fit(preflight, record);
    }
}

static void on_fit_answer(struct preflight *preflight, const struct record *record)
{
    if (record_failed(record) && !record_has_status(record, STATUS_EMPTY)) {
        retry_or_give_up(preflight, record);
        return;
    }
    const struct plan *plan = plan_of(preflight);
    struct word_fit *fit = &preflight->source->fit;
    double slope = (double)(record->input_tokens - preflight->check_input_tokens) /
                   (double)(preflight->words - SHORT_WORDS);
    bool was_cut =
        preflight->phase == PHASE_REFIT && slope < CUT_PROMPT_SHARE * fit->tokens_per_word;
    if (slope < FEWEST_TOKENS_PER_WORD || slope > MOST_TOKENS_PER_WORD || was_cut) {
        go_to(preflight, PHASE_DONE, 0);
        return;
    }
    int check_words = SHORT_WORDS * (has_system_prompt(plan) ? 2 : 1);
    fit->tokens_per_word = slope;
    fit->overhead_tokens = (double)preflight->check_input_tokens - slope * check_words;
    int64_t words = words_for_tokens(fit, (double)tokens_to_fit(plan) - fit->overhead_tokens);
    bool refit = preflight->phase == PHASE_FIT && slope != 1 && words > preflight->words;
    preflight->words = words;
    go_to(preflight, refit ? PHASE_REFIT : PHASE_DONE, 0);
}

static void on_answer(void *argument, struct llm_result *result)
{
    struct preflight *preflight = argument;
    budget_settle(preflight->budget, &preflight->reservation, &result->record);
    if (preflight->phase == PHASE_CHECK)
        on_check_answer(preflight, result);
    else
        on_fit_answer(preflight, &result->record);
    record_fini(&result->record);
}

/* It has the same kinds of message as a real request, so the chat template adds the same tokens. */
static void send_request(struct preflight *preflight)
{
    const struct plan *plan = plan_of(preflight);
    char request_id[NAME_BYTES];
    snprintf(request_id, sizeof request_id, "preflight-%.8s-%d", preflight->id,
             ++preflight->request_count);
    struct random random = random_for(random_seed_from(request_id), RANDOM_OTHER, 0);
    struct buffer system = {0};
    struct buffer text = {0};
    random_text_append(&system, &random, has_system_prompt(plan) ? SHORT_WORDS : 0);
    random_text_append(&text, &random, preflight->words);
    int64_t output_tokens = preflight->reservation.output_tokens;
    struct llm_call call = {
        .request_id = request_id,
        .request = {.system = buffer_text(&system),
                    .messages = json_array(),
                    .output_tokens = output_tokens,
                    .exact = plan->output.exact},
        .hang_up_after = 4 * output_tokens + 64, /* the limit may be ignored */
        .connect_timeout_ns = CONNECT_TIMEOUT_NS,
    };
    prompt_add_message(call.request.messages, "user", buffer_span(&text));
    llm_client_send(preflight->client, &call, on_answer, preflight);
    json_decref(call.request.messages);
    buffer_fini(&system);
    buffer_fini(&text);
}

static void on_discovered(void *argument, const char *failure)
{
    struct preflight *preflight = argument;
    if (failure)
        error_set(&preflight->failure, "%s", failure);
    go_to(preflight, failure || !plan_of(preflight)->preflight ? PHASE_DONE : PHASE_CHECK, 0);
}

static void discover_model(struct preflight *preflight)
{
    struct llm_client *client = preflight->client;
    if (client->model.length == 0 && client->dialect->model_list_key)
        model_discovery_start(client, CONNECT_TIMEOUT_NS, on_discovered, preflight);
    else
        on_discovered(preflight, NULL);
}

static void send_within_limits(struct preflight *preflight)
{
    int64_t wait_ns = rate_limiter_take(preflight->rate_limiter, clock_monotonic_ns());
    if (wait_ns > 0) {
        go_to(preflight, preflight->phase, wait_ns);
        return;
    }
    preflight->reservation.input_tokens = preflight->words;
    enum limit_kind limit = budget_reserve(preflight->budget, &preflight->reservation);
    if (limit == LIMIT_NONE) {
        send_request(preflight);
        return;
    }
    preflight->exceeded_limit = limit;
    /* A coordinator of 0.1.0 matches this sentence, so it must not change. */
    error_set(&preflight->failure, "the %s limit is too small even for the preflight",
              limit_kind_name(limit));
    go_to(preflight, PHASE_DONE, 0);
}

static void run_phase(void *argument)
{
    struct preflight *preflight = argument;
    const char *failure = preflight->failure.text[0] ? preflight->failure.text : NULL;
    if (preflight->phase == PHASE_DONE)
        preflight->handler(preflight->owner, failure);
    else if (preflight->phase == PHASE_DISCOVER)
        discover_model(preflight);
    else
        send_within_limits(preflight);
}

struct preflight *preflight_start(uv_loop_t *loop, struct target_runner *runner,
                                  preflight_handler *handler, void *owner)
{
    struct llm_client *client = &runner->client;
    struct prompt_source *source = &runner->source;
    struct preflight *preflight = memory_new(1, sizeof *preflight);
    int64_t output_tokens = least(SHORT_OUTPUT_TOKENS, usual_tokens(source->plan->output.tokens));
    *preflight = (struct preflight){
        .client = client,
        .source = source,
        .budget = &runner->context->budget,
        .rate_limiter = runner->context->assignment->rate_limiter,
        .handler = handler,
        .owner = owner,
        .timer = timer_new(loop, run_phase, preflight),
        .words = SHORT_WORDS,
        .reservation = {.price = &client->target->price, .output_tokens = output_tokens},
    };
    random_id(preflight->id);
    go_to(preflight, PHASE_DISCOVER, 0);
    return preflight;
}

void preflight_free(struct preflight *preflight)
{
    if (!preflight)
        return;
    timer_free(preflight->timer);
    free(preflight);
}

enum limit_kind preflight_exceeded_limit(const struct preflight *preflight)
{
    return preflight->exceeded_limit;
}
