#include "agent/llm/response_stats.h"

#include <math.h>
#include <stdio.h>

#include "agent/llm/repetition.h"
#include "agent/llm/tpot.h"
#include "common/clock.h"
#include "common/memory.h"

enum {
    MAX_COUNT = 1000 * 1000 * 1000
};

static const double LONGEST_SERVER_TIME_US = 1e12;

void response_stats_init(struct response_stats *stats, struct scanner *scanner, bool keeps_answer)
{
    *stats = (struct response_stats){
        .scanner = scanner,
        .keeps_answer = keeps_answer,
        .server_queue_us = UNKNOWN,
        .server_prefill_us = UNKNOWN,
        .server_processing_us = UNKNOWN,
    };
    token_usage_init(&stats->usage);
}

void response_stats_fini(struct response_stats *stats)
{
    buffer_fini(&stats->model);
    buffer_fini(&stats->provider);
    buffer_fini(&stats->message);
    buffer_fini(&stats->answer);
    buffer_fini(&stats->end_of_reasoning);
    tool_calls_fini(&stats->calls);
    histogram_fini(&stats->gaps);
}

void response_stats_begin_event(struct response_stats *stats, int64_t arrived_ns)
{
    stats->event = (struct token_event){.at_ns = arrived_ns};
    stats->usage_before_event = stats->usage;
}

/* Only a count that this event changed says how many tokens had been made by then. */
static struct running_usage usage_of_event(const struct response_stats *stats)
{
    const struct token_usage *before = &stats->usage_before_event;
    if (stats->usage.output == before->output && stats->usage.reasoning == before->reasoning)
        return (struct running_usage){0};
    struct token_totals totals = token_usage_totals(&stats->usage, true);
    return (struct running_usage){greatest(0, totals.output), greatest(0, totals.reasoning)};
}

static void add_gap(struct response_stats *stats, int64_t from_ns, int64_t to_ns)
{
    histogram_add(&stats->gaps, nearest_us(to_ns - from_ns));
    if (to_ns - from_ns < stats->longest_gap_ns)
        return;
    stats->longest_gap_ns = to_ns - from_ns;
    stats->longest_gap_from_ns = from_ns;
}

void response_stats_end_event(struct response_stats *stats)
{
    struct token_event *event = &stats->event;
    if (event->reasoning.bytes == 0 && event->answer.bytes == 0)
        return;
    if (stats->chunks++ > 0)
        add_gap(stats, stats->timeline.all.last.at_ns, event->at_ns);
    event->usage = usage_of_event(stats);
    token_timeline_add(&stats->timeline, event);
}

static void capture_text(struct response_stats *stats, enum capture_part part, struct span text)
{
    if (stats->capture)
        excerpt_add(&stats->capture->parts[part], text);
}

static void count_answer(struct response_stats *stats, struct span bytes)
{
    text_size_add(&stats->event.answer, bytes);
    stats->answer_streamed = true;
    if (stats->keeps_answer && stats->answer.length < MAX_KEPT_ANSWER_BYTES)
        buffer_append(&stats->answer, bytes.data, bytes.length);
}

void response_stats_add_answer(struct response_stats *stats, struct span bytes)
{
    capture_text(stats, PART_ANSWER, bytes);
    count_answer(stats, bytes);
}

/* `last_piece` is reasoning too, and was never taken for the answer. */
static void take_answer_as_reasoning(struct response_stats *stats, struct span last_piece)
{
    if (stats->keeps_reasoning) {
        repetition_keep_end(&stats->end_of_reasoning, buffer_span(&stats->answer));
        repetition_keep_end(&stats->end_of_reasoning, last_piece);
    }
    text_size_add(&stats->event.reasoning, last_piece);
    stats->reasoning_streamed = true;
    stats->answer_streamed = false;
    stats->event.answer = (struct text_size){0};
    token_timeline_restart_answer(&stats->timeline);
    buffer_clear(&stats->answer);
}

void response_stats_add_text(struct response_stats *stats, const struct node *text)
{
    if (!node_has_text(text))
        return;
    struct span piece = scanner_text(stats->scanner, text);
    capture_text(stats, PART_ANSWER, piece);
    struct thinking_step step = thinking_read(&stats->thinking, piece);
    if (step.was_reasoning) {
        piece.length -= step.answer.length;
        take_answer_as_reasoning(stats, piece);
    }
    if (step.answer.length > 0)
        count_answer(stats, step.answer);
}

void response_stats_add_refusal(struct response_stats *stats, const struct node *text)
{
    stats->refused |= node_has_text(text);
    response_stats_add_text(stats, text);
}

void response_stats_add_reasoning(struct response_stats *stats, const struct node *text)
{
    if (!node_has_text(text))
        return;
    struct span piece = scanner_text(stats->scanner, text);
    capture_text(stats, PART_REASONING, piece);
    if (stats->keeps_reasoning)
        repetition_keep_end(&stats->end_of_reasoning, piece);
    text_size_add(&stats->event.reasoning, piece);
    stats->reasoning_streamed = true;
    /* This server sends reasoning in a field of its own, so a <think> tag in its text is just
     * text. */
    stats->thinking.state = THINKING_OVER;
}

void response_stats_add_reasoning_summary(struct response_stats *stats, const struct node *text)
{
    stats->timeline.has_summary |= node_has_text(text);
    response_stats_add_reasoning(stats, text);
}

void response_stats_add_tool_call(struct response_stats *stats,
                                  const struct node *name_or_arguments)
{
    if (!node_has_text(name_or_arguments) && !node_is_truthy(name_or_arguments))
        return;
    struct span text = node_has_text(name_or_arguments)
                           ? scanner_text(stats->scanner, name_or_arguments)
                           : name_or_arguments->text;
    capture_text(stats, PART_TOOL_CALLS, text);
    text_size_add(&stats->event.answer, text);
    stats->event.call_bytes += (int64_t)text.length;
    stats->thinking.state = THINKING_OVER;
    stats->answer_streamed = true;
}

void response_stats_keep_call(struct response_stats *stats, const struct call_piece *piece)
{
    if (stats->keeps_answer)
        tool_calls_add(&stats->calls, stats->scanner, piece);
}

void response_stats_judge_reason(struct response_stats *stats, const struct node *reason)
{
    if (!node_has_text(reason))
        return;
    enum finish_kind kind = finish_kind_of(scanner_text(stats->scanner, reason));
    stats->reached_limit |= kind == FINISH_AT_LIMIT;
    stats->refused |= kind == FINISH_REFUSED;
    if (kind == FINISH_GAVE_UP)
        response_stats_fail_with_text(stats, span_of("the server gave up on the request"));
}

void response_stats_finish(struct response_stats *stats, const struct node *reason)
{
    if (!node_has_text(reason) || stats->reached_limit)
        return;
    struct span text = scanner_text(stats->scanner, reason);
    snprintf(stats->finish_reason, sizeof stats->finish_reason, "%.*s", (int)text.length,
             text.data);
    stats->finished = true;
    response_stats_judge_reason(stats, reason);
}

static void keep_server_text(struct buffer *kept, struct span text)
{
    buffer_clear(kept);
    buffer_append(kept, text.data, (size_t)least((int64_t)text.length, MAX_SERVER_MESSAGE_BYTES));
}

void response_stats_read_model(struct response_stats *stats, const struct node *object,
                               const char *key)
{
    if (stats->model.length > 0 && !stats->finished)
        return;
    const struct node *name = node_member(object, key);
    if (node_has_text(name))
        keep_server_text(&stats->model, scanner_text(stats->scanner, name));
}

void response_stats_read_provider(struct response_stats *stats, const struct node *object,
                                  const char *key)
{
    if (stats->chunks > 0 && !stats->finished)
        return;
    const struct node *name = node_member(object, key);
    if (node_has_text(name))
        keep_server_text(&stats->provider, scanner_text(stats->scanner, name));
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
    if (stats->failed || stats->reached_limit)
        return;
    stats->failed = true;
    keep_server_text(&stats->message, message);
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
    /* Azure reports a prompt that its filter blocked as an error. */
    const struct node *code = node_member(node_member(error, "error"), "code");
    stats->refused |= finish_kind_of(scanner_text(stats->scanner, code)) == FINISH_REFUSED;
    /* OpenRouter names the provider whose error it passes on. */
    response_stats_read_provider(stats, node_member(node_member(error, "error"), "metadata"),
                                 "provider_name");
    const struct node *message = find_message(error);
    if (message)
        response_stats_fail_with_text(stats, scanner_text(stats->scanner, message));
    else
        response_stats_fail_with_text(stats,
                                      error ? error->text : span_of("the server gave no reason"));
}

static struct output_counts count_output(const struct response_stats *stats)
{
    struct token_totals totals = token_usage_totals(&stats->usage, stats->chunks > 0);
    /* A stream that broke off may have given only the count from its first event. */
    bool stale = !stats->finished && !stats->ended && totals.output < stats->chunks;
    if (!stale && (totals.output > 0 || (totals.output == 0 && stats->chunks == 0)))
        return (struct output_counts){totals.output, totals.reasoning, true};
    return (struct output_counts){stats->chunks, UNKNOWN, false};
}

static void write_token_counts(const struct response_stats *stats, struct record *record)
{
    int64_t input = token_usage_totals(&stats->usage, stats->chunks > 0).input;
    struct output_counts counts = count_output(stats);
    record->output_tokens = counts.output;
    record->reasoning_tokens = counts.reasoning;
    text_clean(record->token_source, sizeof record->token_source,
               counts.from_usage ? "usage" : "chunks");
    if (input > 0) {
        record->input_tokens = input;
        record->cached_tokens = stats->usage.cached;
        record->cache_write_tokens = stats->usage.cache_written;
    }
}

static void write_timings(const struct response_stats *stats, int64_t start_ns,
                          struct record *record)
{
    const struct token_timeline *timeline = &stats->timeline;
    record->ttft_us = nearest_us(timeline->all.first.at_ns - start_ns);
    record->e2e_us = nearest_us(timeline->all.last.at_ns - start_ns);
    if (timeline->answer.last.events > 0)
        record->ttfa_us = nearest_us(timeline->answer.first.at_ns - start_ns);
    struct tpot tpot = tpot_find(timeline, count_output(stats), start_ns);
    record->tpot_us = tpot.per_token_us;
    record_set_tpot_basis(record, tpot.basis);
    if (stats->chunks < 2)
        return;
    record->itl_max_us = nearest_us(stats->longest_gap_ns);
    record->itl_max_at_us = nearest_us(stats->longest_gap_from_ns - start_ns);
    histogram_encode(&stats->gaps, &record->gaps);
}

void response_stats_write_record(const struct response_stats *stats, int64_t start_ns,
                                 struct record *record)
{
    record->chunks = stats->chunks;
    record->server_queue_us = stats->server_queue_us;
    record->server_prefill_us = stats->server_prefill_us;
    record->server_processing_us = stats->server_processing_us;
    text_clean(record->finish_reason, sizeof record->finish_reason, stats->finish_reason);
    text_clean(record->model, sizeof record->model, buffer_text(&stats->model));
    if (stats->recognized || stats->refused)
        record->refused = stats->refused;
    if (stats->recognized)
        write_token_counts(stats, record);
    if (stats->chunks > 0)
        write_timings(stats, start_ns, record);
}

int64_t response_stats_answer_tokens(const struct response_stats *stats,
                                     const struct record *record)
{
    const struct event_series *answer = &stats->timeline.answer;
    bool is_counted_apart = record->reasoning_tokens > 0;
    const struct progress *counted = is_counted_apart ? &answer->last : &stats->timeline.all.last;
    int64_t tokens = record_answer_tokens(record);
    int64_t text_bytes = answer->last.size.bytes - answer->call_bytes;
    if (text_bytes == 0 || tokens <= 0)
        return 0;
    /* Then the count holds reasoning that was never sent. */
    if (tokens > greatest(counted->events, text_size_most_tokens(counted->size)) + TEMPLATE_TOKENS)
        return greatest(answer->last.events - answer->call_events, text_bytes / USUAL_TOKEN_BYTES);
    return llround((double)tokens * (double)text_bytes / (double)counted->size.bytes);
}
