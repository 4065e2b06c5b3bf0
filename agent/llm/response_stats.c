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

void tally_init(struct tally *tally, struct scanner *scanner, bool keeps_answer)
{
    *tally = (struct tally){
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

void tally_fini(struct tally *tally)
{
    buffer_fini(&tally->message);
    buffer_fini(&tally->answer);
    histogram_fini(&tally->gaps);
}

void tally_begin_event(struct tally *tally, int64_t arrived_ns)
{
    tally->event_ns = arrived_ns;
    tally->event_has_token = false;
}

void tally_end_event(struct tally *tally)
{
    if (!tally->event_has_token)
        return;
    if (tally->chunks++ == 0) {
        tally->first_ns = tally->event_ns;
    } else {
        int64_t gap_ns = tally->event_ns - tally->last_ns;
        histogram_add(&tally->gaps, nearest_us(gap_ns));
        tally->longest_gap_ns = greatest(tally->longest_gap_ns, gap_ns);
    }
    tally->last_ns = tally->event_ns;
}

void tally_bytes(struct tally *tally, struct span bytes)
{
    tally->event_has_token = true;
    if (!tally->answer_streamed)
        tally->answer_ns = tally->event_ns;
    tally->answer_streamed = true;
    if (tally->keeps_answer && tally->answer.length < MAX_KEPT_ANSWER_BYTES)
        buffer_append(&tally->answer, bytes.data, bytes.length);
}

void tally_text(struct tally *tally, const struct node *text)
{
    if (!node_has_text(text))
        return;
    tally->event_has_token = true;
    struct thinking_step step = thinking_read(&tally->thinking, scanner_text(tally->scanner, text));
    if (step.was_reasoning) {
        tally->reasoning_streamed = true;
        tally->answer_streamed = false;
        buffer_clear(&tally->answer);
    }
    if (step.answer.length > 0)
        tally_bytes(tally, step.answer);
}

void tally_reasoning(struct tally *tally, const struct node *text)
{
    if (!node_has_text(text))
        return;
    tally->event_has_token = true;
    tally->reasoning_streamed = true;
    /* This server sets reasoning apart, so a tag in its text is just text. */
    tally->thinking.state = THINKING_OVER;
}

void tally_tool_call(struct tally *tally, const struct node *name_or_arguments)
{
    if (!node_has_text(name_or_arguments) && !node_is_truthy(name_or_arguments))
        return;
    tally->thinking.state = THINKING_OVER;
    tally_bytes(tally, span_of(""));
}

void tally_finish(struct tally *tally, const struct node *reason)
{
    if (!node_has_text(reason))
        return;
    struct span text = scanner_text(tally->scanner, reason);
    snprintf(tally->finish_reason, sizeof tally->finish_reason, "%.*s", (int)text.length,
             text.data);
    tally->finished = true;
    if (span_equals(text, "abort") || span_equals(text, "error"))
        tally_fail_with_text(tally, span_of("the server gave up on the request"));
}

void tally_count(int64_t *count, const struct node *number)
{
    double amount = node_amount(number);
    if (amount >= 0 && amount <= MAX_COUNT)
        *count = llround(amount);
}

void tally_duration(int64_t *duration_us, const struct node *number, double unit_us)
{
    double amount = node_amount(number) * unit_us;
    if (amount >= 0 && amount <= LONGEST_SERVER_TIME_US)
        *duration_us = llround(amount);
}

void tally_fail_with_text(struct tally *tally, struct span message)
{
    if (tally->failed)
        return;
    tally->failed = true;
    buffer_append(&tally->message, message.data,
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

void tally_fail(struct tally *tally, const struct node *error)
{
    const struct node *message = find_message(error);
    if (message)
        tally_fail_with_text(tally, scanner_text(tally->scanner, message));
    else
        tally_fail_with_text(tally, error ? error->text : span_of("the server gave no reason"));
}

static int64_t whole_input(const struct token_usage *usage)
{
    if (usage->input == UNKNOWN || !usage->input_leaves_out_cache)
        return usage->input;
    return usage->input + greatest(0, usage->cached) + greatest(0, usage->cache_written);
}

static int64_t whole_output(const struct token_usage *usage)
{
    bool total_shows_it = usage->input >= 0 && usage->output >= 0 &&
                          usage->total == usage->input + usage->output + usage->reasoning;
    if (usage->reasoning > 0 && (usage->output_leaves_out_reasoning || total_shows_it))
        return greatest(0, usage->output) + usage->reasoning;
    return usage->output;
}

static void write_token_counts(const struct tally *tally, struct record *record)
{
    int64_t input = whole_input(&tally->usage);
    int64_t output = whole_output(&tally->usage);
    /* A stream that broke off may have left only its opening count. */
    bool stale = !tally->finished && !tally->ended && output < tally->chunks;
    bool from_usage = !stale && (output > 0 || (output == 0 && tally->chunks == 0));
    record->output_tokens = from_usage ? output : tally->chunks;
    text_clean(record->token_source, sizeof record->token_source, from_usage ? "usage" : "chunks");
    if (from_usage)
        record->reasoning_tokens = tally->usage.reasoning;
    if (input > 0) {
        record->input_tokens = input;
        record->cached_tokens = tally->usage.cached;
    }
}

static void write_timings(const struct tally *tally, int64_t start_ns, struct record *record)
{
    record->ttft_us = nearest_us(tally->first_ns - start_ns);
    record->e2e_us = nearest_us(tally->last_ns - start_ns);
    if (tally->answer_streamed)
        record->ttfa_us = nearest_us(tally->answer_ns - start_ns);
    if (tally->chunks < 2)
        return;
    record->itl_max_us = nearest_us(tally->longest_gap_ns);
    histogram_encode(&tally->gaps, &record->gaps);
    int64_t unseen = tally->reasoning_streamed ? 0 : greatest(0, record->reasoning_tokens);
    int64_t steps = record->output_tokens - unseen - 1;
    if (steps > 0)
        record->tpot_us = (record->e2e_us - record->ttft_us + steps / 2) / steps;
}

void tally_write_record(const struct tally *tally, int64_t start_ns, struct record *record)
{
    record->chunks = tally->chunks;
    record->server_queue_us = tally->server_queue_us;
    record->server_prefill_us = tally->server_prefill_us;
    record->server_processing_us = tally->server_processing_us;
    text_clean(record->finish_reason, sizeof record->finish_reason, tally->finish_reason);
    if (tally->recognized)
        write_token_counts(tally, record);
    if (tally->chunks > 0)
        write_timings(tally, start_ns, record);
}
