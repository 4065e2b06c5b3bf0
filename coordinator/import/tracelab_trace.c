/* Reads TraceLab's traces of coding agents: one model call a line, with no hashes. Block ids are
 * made up, so that each prompt shares with the one before what the provider's cache served. */
#include <glib.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/import/cell.h"
#include "coordinator/import/conversation_reader.h"
#include "coordinator/time/date.h"

enum {
    USUAL_BLOCK_TOKENS = 64,
    MAX_ROUNDS = 50 * 1000 * 1000,
    CACHE_LIFETIME_US = 300 * 1000 * 1000, /* the shortest that these providers promise */
};

static const int64_t UNKNOWN = INT64_MIN;

struct round {
    size_t session; /* in the order of their first lines */
    size_t line;
    int64_t index;
    int64_t input_tokens;
    int64_t prefix_tokens;
    int64_t output_tokens;
    int64_t sent_us; /* these two may be UNKNOWN */
    int64_t answered_us;
};

/* Consecutive block ids. */
struct run {
    uint64_t first_id;
    uint64_t count;
};

struct tracelab {
    struct conversation_reader *reader;
    struct buffer id;
    json_t *session_numbers; /* by id */
    GPtrArray *session_ids;
    GArray *rounds;

    GArray *runs; /* of the last prompt */
    uint64_t next_id;
    struct buffer blocks;

    int64_t empty_rounds;
    int64_t unknown_pauses;
    int64_t expiries;
};

/* A call was sent at its last input event, and answered by its last output event. */
static bool read_event(const json_t *event, struct round *round, struct error *error)
{
    static const char *const inputs[] = {"user_message", "tool_result", NULL};
    static const char *const outputs[] = {"reasoning", "text", "tool_call", NULL};
    const char *type = field_text(event, "event_type");
    bool is_input = text_index(inputs, type) >= 0;
    struct date date;
    if ((!is_input && text_index(outputs, type) < 0) || !field_is_set(event, "timestamp"))
        return true;
    if (!date_parse(field_text(event, "timestamp"), &date) || !date.is_valid[MONTH_FIRST])
        return FAIL(error, "the timestamp '%s' in timing_events is not a date with a time",
                    cell_as_written(json_object_get(event, "timestamp")).text);
    int64_t *latest_us = is_input ? &round->sent_us : &round->answered_us;
    *latest_us = greatest(*latest_us, date.unix_us[MONTH_FIRST]);
    return true;
}

static bool read_events(const struct row *row, struct round *round, struct error *error)
{
    const json_t *events = row_take_named(row, "timing_events", ROLE_TIME);
    if (events && !json_is_array(events))
        return FAIL(error, "timing_events is not a list");
    for (size_t i = 0; i < json_array_size(events); i++) {
        if (!read_event(json_array_get(events, i), round, error))
            return false;
    }
    return true;
}

static size_t find_session(struct tracelab *trace, const char *id)
{
    if (!field_is_set(trace->session_numbers, id)) {
        field_set_integer(trace->session_numbers, id, trace->session_ids->len);
        g_ptr_array_add(trace->session_ids, g_strdup(id));
    }
    return (size_t)field_integer(trace->session_numbers, id);
}

static bool add_row(void *owner, const struct row *row)
{
    static const struct wanted_field id = {"session_id", ROLE_CONVERSATION, REQUIRED};
    static const struct wanted_field index = {"round_index", ROLE_STRUCTURE, REQUIRED};
    static const struct wanted_field input = {"input_tokens_total", ROLE_INPUT_TOKENS, REQUIRED};
    static const struct wanted_field prefix = {"prefix_tokens", ROLE_HASH_IDS, REQUIRED};
    static const struct wanted_field output = {"output_tokens", ROLE_OUTPUT_TOKENS, OPTIONAL};
    struct tracelab *trace = owner;
    struct conversation_reader *reader = trace->reader;
    struct round round = {.line = reader->line, .sent_us = UNKNOWN, .answered_us = UNKNOWN};
    if (trace->rounds->len == MAX_ROUNDS)
        return FAIL(reader->error, "more than the limit of 50,000,000 rows");
    if (!conversation_reader_id(reader, row, id, &trace->id) ||
        !conversation_reader_count(reader, row, index, &round.index) ||
        !conversation_reader_tokens(reader, row, input, &round.input_tokens) ||
        !conversation_reader_count(reader, row, prefix, &round.prefix_tokens) ||
        !conversation_reader_tokens(reader, row, output, &round.output_tokens) ||
        !read_events(row, &round, reader->error))
        return false;
    round.session = find_session(trace, buffer_text(&trace->id));
    if (round.input_tokens > 1)
        g_array_append_val(trace->rounds, round);
    else
        trace->empty_rounds++;
    return true;
}

static int compare_rounds(const void *left, const void *right)
{
    const struct round *first = left;
    const struct round *second = right;
    if (first->session != second->session)
        return first->session < second->session ? -1 : 1;
    return (first->index > second->index) - (first->index < second->index);
}

static int64_t find_pause_us(struct tracelab *trace, const struct round *before,
                             const struct round *round)
{
    if (before->answered_us != UNKNOWN && round->sent_us != UNKNOWN)
        return round->sent_us - before->answered_us;
    trace->unknown_pauses++;
    return 0;
}

/* After a long pause the provider's cache had expired, though a history that has not shrunk still
 * begins with the prompt before. */
static int64_t find_shared_tokens(struct tracelab *trace, const struct round *before,
                                  const struct round *round, int64_t pause_us)
{
    int64_t most_tokens = least(before->input_tokens, round->input_tokens);
    int64_t served_tokens = least(round->prefix_tokens, most_tokens);
    if (pause_us < CACHE_LIFETIME_US || round->input_tokens < before->input_tokens)
        return served_tokens;
    trace->expiries += most_tokens - served_tokens >= trace->reader->facts->block_tokens;
    return most_tokens;
}

static void keep_blocks(GArray *runs, uint64_t count)
{
    guint kept = 0;
    for (; kept < runs->len && count > 0; kept++) {
        struct run *run = &g_array_index(runs, struct run, kept);
        run->count = MIN(run->count, count);
        count -= run->count;
    }
    g_array_set_size(runs, kept);
}

static void add_new_blocks(struct tracelab *trace, uint64_t count)
{
    GArray *runs = trace->runs;
    struct run *last = runs->len > 0 ? &g_array_index(runs, struct run, runs->len - 1) : NULL;
    struct run run = {trace->next_id, count};
    trace->next_id += count;
    if (last && last->first_id + last->count == run.first_id)
        last->count += count;
    else if (count > 0)
        g_array_append_val(runs, run);
}

static struct span make_blocks(struct tracelab *trace, int64_t shared_tokens, int64_t tokens)
{
    int64_t block_tokens = trace->reader->facts->block_tokens;
    keep_blocks(trace->runs, (uint64_t)(shared_tokens / block_tokens));
    add_new_blocks(trace, (uint64_t)(tokens / block_tokens - shared_tokens / block_tokens));
    buffer_clear(&trace->blocks);
    for (guint i = 0; i < trace->runs->len; i++) {
        const struct run *run = &g_array_index(trace->runs, struct run, i);
        buffer_append_varint(&trace->blocks, run->first_id);
        buffer_append_varint(&trace->blocks, run->count);
    }
    return buffer_span(&trace->blocks);
}

/* `before` is NULL for a session's first. */
static bool add_round(struct tracelab *trace, const struct round *before, const struct round *round)
{
    struct conversation_reader *reader = trace->reader;
    struct scripted_request request = {.input_tokens = round->input_tokens,
                                       .output_tokens = round->output_tokens};
    int64_t shared_tokens = 0;
    if (before) {
        request.pause_us = find_pause_us(trace, before, round);
        shared_tokens = find_shared_tokens(trace, before, round, request.pause_us);
    } else {
        trace->next_id = 0;
    }
    request.blocks = make_blocks(trace, shared_tokens, round->input_tokens);
    return conversation_reader_add_after(reader, reader->writer.request_count - 1, request);
}

static bool end_session(const struct tracelab *trace, size_t session)
{
    struct span name = span_of(g_ptr_array_index(trace->session_ids, session));
    return script_writer_end_conversation(&trace->reader->writer, name, 0, trace->reader->error);
}

static bool write_sessions(struct tracelab *trace, const struct text_file *file)
{
    g_array_sort(trace->rounds, compare_rounds);
    const struct round *before = NULL;
    for (guint i = 0; i < trace->rounds->len; i++) {
        const struct round *round = &g_array_index(trace->rounds, struct round, i);
        bool is_last = i + 1 == trace->rounds->len || round[1].session != round->session;
        if (!add_round(trace, before, round) || (is_last && !end_session(trace, round->session)))
            return conversation_reader_fail_at(trace->reader, file, round->line);
        before = is_last ? NULL : round;
    }
    return true;
}

bool tracelab_trace_read(struct conversation_reader *reader, struct text_file *file)
{
    struct reading *reading = &reader->facts->reading;
    int64_t block_tokens = reader->options->block_tokens;
    struct tracelab trace = {
        .reader = reader,
        .session_numbers = json_object(),
        .session_ids = g_ptr_array_new_with_free_func(g_free),
        .rounds = g_array_new(false, false, sizeof(struct round)),
        .runs = g_array_new(false, false, sizeof(struct run)),
    };
    reader->facts->block_tokens = block_tokens > 0 ? block_tokens : USUAL_BLOCK_TOKENS;
    bool valid =
        conversation_reader_each_row(reader, file, add_row, &trace) && write_sessions(&trace, file);
    reading_remark(reading, "blocks of %s tokens",
                   label_count((double)reader->facts->block_tokens).text);
    reading_remark_count(reading, "calls left out, with no prompt", trace.empty_rounds);
    reading_remark_count(reading, "calls sent with no pause, for want of timing events",
                         trace.unknown_pauses);
    reading_remark_count(reading, "prefixes restored where the provider's cache had expired",
                         trace.expiries);
    buffer_fini(&trace.id);
    buffer_fini(&trace.blocks);
    json_decref(trace.session_numbers);
    g_ptr_array_unref(trace.session_ids);
    g_array_unref(trace.rounds);
    g_array_unref(trace.runs);
    return valid;
}
