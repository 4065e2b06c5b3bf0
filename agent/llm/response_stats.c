#include "agent/llm/response_stats.h"

#include <math.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    MAX_KEPT_ANSWER_BYTES = 1024 * 1024,
    MAX_COUNT = 1000 * 1000 * 1000
};

static const double LONGEST_SERVER_TIME_US = 1e12;

void response_stats_init(struct response_stats *stats, struct scanner *scanner, bool keeps_answer)
{
    *stats = (struct response_stats){
        .scanner = scanner,
        .keeps_answer = keeps_answer,
        .usage = {.input = UNKNOWN,
                  .output = UNKNOWN,
                  .total = UNKNOWN,
                  .cached = UNKNOWN,
                  .cache_written = UNKNOWN,
                  .reasoning = UNKNOWN},
        .server_queue_us = UNKNOWN,
        .server_prefill_us = UNKNOWN,
        .server_processing_us = UNKNOWN,
    };
}

void response_stats_fini(struct response_stats *stats)
{
    buffer_fini(&stats->message);
    buffer_fini(&stats->answer);
    histogram_fini(&stats->gaps);
}

void response_stats_begin_event(struct response_stats *stats, int64_t arrived_ns)
{
    stats->event_ns = arrived_ns;
    stats->event_has_token = false;
}

void response_stats_end_event(struct response_stats *stats)
{
    if (!stats->event_has_token)
        return;
    if (stats->chunks++ == 0) {
        stats->first_ns = stats->event_ns;
    } else {
        int64_t gap_ns = stats->event_ns - stats->last_ns;
        histogram_add(&stats->gaps, nearest_us(gap_ns));
        stats->longest_gap_ns = greatest(stats->longest_gap_ns, gap_ns);
    }
    stats->last_ns = stats->event_ns;
}

void response_stats_add_answer(struct response_stats *stats, struct span bytes)
{
    stats->event_has_token = true;
    if (!stats->answer_streamed)
        stats->answer_ns = stats->event_ns;
    stats->answer_streamed = true;
    if (stats->keeps_answer && stats->answer.length < MAX_KEPT_ANSWER_BYTES)
        buffer_append(&stats->answer, bytes.data, bytes.length);
}

void response_stats_add_text(struct response_stats *stats, const struct node *text)
{
    if (!node_has_text(text))
        return;
    stats->event_has_token = true;
    struct thinking_step step = thinking_read(&stats->thinking, scanner_text(stats->scanner, text));
    if (step.was_reasoning) {
        stats->reasoning_streamed = true;
        stats->answer_streamed = false;
        buffer_clear(&stats->answer);
    }
    if (step.answer.length > 0)
        response_stats_add_answer(stats, step.answer);
}

void response_stats_add_reasoning(struct response_stats *stats, const struct node *text)
{
    if (!node_has_text(text))
        return;
    stats->event_has_token = true;
    stats->reasoning_streamed = true;
    /* This server sends reasoning in a field of its own, so a <think> tag in its text is just
     * text. */
    stats->thinking.state = THINKING_OVER;
}

void response_stats_add_tool_call(struct response_stats *stats,
                                  const struct node *name_or_arguments)
{
    if (!node_has_text(name_or_arguments) && !node_is_truthy(name_or_arguments))
        return;
    stats->thinking.state = THINKING_OVER;
    response_stats_add_answer(stats, span_of(""));
}

void response_stats_finish(struct response_stats *stats, const struct node *reason)
{
    if (!node_has_text(reason))
        return;
    struct span text = scanner_text(stats->scanner, reason);
    snprintf(stats->finish_reason, sizeof stats->finish_reason, "%.*s", (int)text.length,
             text.data);
    stats->finished = true;
    if (span_equals(text, "abort") || span_equals(text, "error"))
        response_stats_fail_with_text(stats, span_of("the server gave up on the request"));
}

void response_stats_read_count(int64_t *count, const struct node *number)
{
    double amount = node_amount(number);
    if (amount >= 0 && amount <= MAX_COUNT)
        *count = llround(amount);
}

void response_stats_read_duration(int64_t *duration_us, const struct node *number, double unit_us)
{
    double amount = node_amount(number) * unit_us;
    if (amount >= 0 && amount <= LONGEST_SERVER_TIME_US)
        *duration_us = llround(amount);
}

void response_stats_fail_with_text(struct response_stats *stats, struct span message)
{
    if (stats->failed)
        return;
    stats->failed = true;
    buffer_append(&stats->message, message.data,
                  (size_t)least((int64_t)message.length, MAX_SERVER_MESSAGE_BYTES));
}

static const struct node *find_message(const struct node *error)
{
    static const char *const keys[] = {"message", "error", "detail"};
    if (node_is(error, NODE_ARRAY))
        return find_message(node_first(error));
    for (size_t i = 0; node_is(error, NODE_OBJECT) && i < ARRAY_LENGTH(keys); i++) {
        const struct node *message = find_message(node_member(error, keys[i]));
        if (message)
            return message;
    }
    return node_has_text(error) ? error : NULL;
}

void response_stats_fail(struct response_stats *stats, const struct node *error)
{
    const struct node *message = find_message(error);
    if (message)
        response_stats_fail_with_text(stats, scanner_text(stats->scanner, message));
    else
        response_stats_fail_with_text(stats,
                                      error ? error->text : span_of("the server gave no reason"));
}

static int64_t whole_input(const struct token_usage *usage)
{
    if (usage->input == UNKNOWN || !usage->input_leaves_out_cache)
        return usage->input;
    return usage->input + greatest(0, usage->cached) + greatest(0, usage->cache_written);
}

/* Output with the reasoning, which some servers count apart. */
static int64_t whole_output(const struct token_usage *usage)
{
    bool total_shows_it = usage->input >= 0 && usage->output >= 0 &&
                          usage->total == usage->input + usage->output + usage->reasoning;
    if (usage->reasoning > 0 && (usage->output_leaves_out_reasoning || total_shows_it))
        return greatest(0, usage->output) + usage->reasoning;
    return usage->output;
}

static void write_token_counts(const struct response_stats *stats, struct record *record)
{
    int64_t input = whole_input(&stats->usage);
    int64_t output = whole_output(&stats->usage);
    /* A stream that broke off may have given only the count from its first event. */
    bool stale = !stats->finished && !stats->ended && output < stats->chunks;
    bool from_usage = !stale && (output > 0 || (output == 0 && stats->chunks == 0));
    record->output_tokens = from_usage ? output : stats->chunks;
    text_clean(record->token_source, sizeof record->token_source, from_usage ? "usage" : "chunks");
    if (from_usage)
        record->reasoning_tokens = stats->usage.reasoning;
    if (input > 0) {
        record->input_tokens = input;
        record->cached_tokens = stats->usage.cached;
    }
}

static void write_timings(const struct response_stats *stats, int64_t start_ns,
                          struct record *record)
{
    record->ttft_us = nearest_us(stats->first_ns - start_ns);
    record->e2e_us = nearest_us(stats->last_ns - start_ns);
    if (stats->answer_streamed)
        record->ttfa_us = nearest_us(stats->answer_ns - start_ns);
    if (stats->chunks < 2)
        return;
    record->itl_max_us = nearest_us(stats->longest_gap_ns);
    histogram_encode(&stats->gaps, &record->gaps);
    /* Reasoning that was not streamed came before the first token, so TPOT leaves it out. */
    int64_t hidden_tokens = stats->reasoning_streamed ? 0 : greatest(0, record->reasoning_tokens);
    int64_t steps = record->output_tokens - hidden_tokens - 1;
    if (steps > 0)
        record->tpot_us = (record->e2e_us - record->ttft_us + steps / 2) / steps;
}

void response_stats_write_record(const struct response_stats *stats, int64_t start_ns,
                                 struct record *record)
{
    record->chunks = stats->chunks;
    record->server_queue_us = stats->server_queue_us;
    record->server_prefill_us = stats->server_prefill_us;
    record->server_processing_us = stats->server_processing_us;
    text_clean(record->finish_reason, sizeof record->finish_reason, stats->finish_reason);
    if (stats->recognized)
        write_token_counts(stats, record);
    if (stats->chunks > 0)
        write_timings(stats, start_ns, record);
}
