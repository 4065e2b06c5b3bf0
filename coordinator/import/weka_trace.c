#include "coordinator/import/weka_trace.h"

#include <string.h>

#include "coordinator/import/cell.h"
#include "coordinator/import/json_values.h"
#include "coordinator/import/weka_session.h"

enum {
    USUAL_BLOCK_TOKENS = 64
};

static bool read_block_size(struct weka_trace *trace, const struct row *session)
{
    struct conversation_reader *reader = trace->reader;
    struct wanted_field field = {"block_size", ROLE_STRUCTURE, OPTIONAL};
    int64_t tokens = reader->options->block_tokens;
    if (tokens == 0 && !conversation_reader_tokens(reader, session, field, &tokens))
        return false;
    trace->states_block_size |= tokens > 0;
    if (tokens == 0)
        tokens = USUAL_BLOCK_TOKENS;
    if (trace->sessions > 0 && tokens != trace->block_tokens)
        return FAIL(reader->error, "its block_size differs from the %lld of the sessions before",
                    (long long)trace->block_tokens);
    trace->block_tokens = tokens;
    return true;
}

static bool read_scope(const struct weka_trace *trace, const struct row *session)
{
    struct conversation_reader *reader = trace->reader;
    const json_t *value = row_take_named(session, "hash_id_scope", ROLE_STRUCTURE);
    struct label scope = value ? cell_as_written(value) : (struct label){"local"};
    bool is_global = text_equals(scope.text, "global");
    if (!is_global && !text_equals(scope.text, "local"))
        return FAIL(reader->error, "hash_id_scope '%s' is neither local nor global", scope.text);
    if (trace->sessions > 0 && is_global != reader->facts->scripts.shares_blocks)
        return FAIL(reader->error, "its hash_id_scope differs from that of the sessions before");
    reader->facts->scripts.shares_blocks = is_global;
    return true;
}

static bool add_session(struct weka_trace *trace, const struct row *session, struct buffer *name)
{
    struct conversation_reader *reader = trace->reader;
    struct wanted_field id = {"id", ROLE_CONVERSATION, OPTIONAL};
    const json_t *requests = row_take_named(session, "requests", ROLE_STRUCTURE);
    if (!row_has_column(session, "requests") || (requests && !json_is_array(requests)))
        return FAIL(reader->error, "a session needs a list of `requests`");
    if (!conversation_reader_id(reader, session, id, name) || !read_block_size(trace, session) ||
        !read_scope(trace, session) || !weka_session_add(trace, requests))
        return false;
    trace->sessions++;
    trace->empty_sessions += reader->writer.request_count == 0;
    return script_writer_end_conversation(&reader->writer, buffer_span(name), 0, reader->error);
}

/* A session without an id goes by its place. */
static bool add_value(struct weka_trace *trace, const struct json_values *values, json_t *value)
{
    struct row session;
    struct buffer name = {0};
    buffer_format(&name, "%s:%zu", basename(text_file_name(values->file)), values->first_line);
    row_init(&session, value, &trace->reader->facts->reading);
    bool valid = add_session(trace, &session, &name);
    row_fini(&session);
    buffer_fini(&name);
    return valid || conversation_reader_fail_at(trace->reader, values->file, values->first_line);
}

bool weka_trace_read(struct weka_trace *trace, struct text_file *file)
{
    struct json_values values = {.file = file, .id_lists = &trace->lists};
    enum line_result result = LINE_READ;
    while (result == LINE_READ) {
        json_t *value = NULL;
        result = json_values_next(&values, &value, trace->reader->error);
        if (result == LINE_READ && !add_value(trace, &values, value))
            result = LINE_FAILED;
        json_decref(value);
    }
    json_values_fini(&values);
    return result == LINE_END;
}

void weka_trace_finish(const struct weka_trace *trace)
{
    struct trace_facts *facts = trace->reader->facts;
    struct reading *reading = &facts->reading;
    facts->block_tokens = trace->block_tokens;
    reading_remark(reading, "blocks of %s tokens%s%s",
                   label_count((double)trace->block_tokens).text,
                   trace->states_block_size ? "" : " (assumed; `block_size` sets it)",
                   facts->scripts.shares_blocks ? ", shared between conversations" : "");
    reading_remark_count(reading, "sessions left out, with no request", trace->empty_sessions);
    reading_remark_count(reading, "requests that overlap the one before",
                         trace->overlapping_requests);
    reading_remark_count(reading, "subagents whose `t` is their end",
                         trace->subagents_timed_by_end);
    reading_remark_count(reading, "pauses that include an answer's time, for want of `api_time`",
                         trace->pauses_with_answers);
    reading_remark_count(reading, "requests with more ids than their length has blocks",
                         trace->requests_with_spare_ids);
}

void weka_trace_fini(struct weka_trace *trace)
{
    id_lists_fini(&trace->lists);
}
