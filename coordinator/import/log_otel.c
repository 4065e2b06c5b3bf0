#include "coordinator/import/log_otel.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/import/cell.h"
#include "coordinator/import/log_litellm.h"
#include "coordinator/import/otel_attributes.h"

enum {
    MAX_SPANS = 100 * 1000 * 1000,
    MOST_ANCESTORS = 200, /* which also ends a loop of parents */
    STATUS_ERROR = 2
};

static const char *const INPUT_NAMES[] = {"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens",
                                          NULL};
static const char *const OUTPUT_NAMES[] = {"gen_ai.usage.output_tokens",
                                           "gen_ai.usage.completion_tokens", NULL};
static const char *const ANSWER_NAMES[] = {"gen_ai.output.messages", "gen_ai.output.text",
                                           "gen_ai.completion.0.content", "gen_ai.completion",
                                           NULL};
static const char *const CONVERSATION_NAMES[] = {"gen_ai.conversation.id", "session.id", NULL};

/* What is kept of every span, since one that is no call may stand between two that are. */
struct span_link {
    uint64_t parent;       /* the hash of its ids, or 0 */
    uint64_t conversation; /* the same for the id in its own attributes */
    uint32_t entry;        /* from 1; 0 if it has none */
};

struct otel_reader {
    struct trace_entries *entries;
    struct reading *reading;
    struct rows *rows;
    const char *const *conversation_names;

    struct span_link *links;
    size_t link_count;
    size_t link_capacity;
    struct hash_index link_by_id;

    int64_t other_spans;
    int64_t repeated_spans;
    int64_t failures;
    int64_t calls_without_prompt;
};

/* OTLP spells a key in camel case, and other exporters with underscores. */
static json_t *either(const json_t *object, const char *key, const char *other_key)
{
    return json_object_get(object, field_is_set(object, key) ? key : other_key);
}

bool log_otel_is_span(const json_t *value)
{
    return field_is_set(value, "attributes") && either(value, "spanId", "span_id") &&
           either(value, "startTimeUnixNano", "start_time");
}

bool log_otel_is_export(const json_t *row)
{
    return json_is_array(json_object_get(row, "resourceSpans")) || log_otel_is_span(row) ||
           log_otel_is_span(json_array_get(json_object_get(row, "spans"), 0));
}

/* 0 if the span has no such id. */
static uint64_t hash_span_id(const json_t *span, const char *key, const char *other_key)
{
    const char *id = json_string_value(either(span, key, other_key));
    if (!id || !id[0])
        return 0;
    return hash_continue(trace_entries_hash_id(either(span, "traceId", "trace_id")), span_of(id));
}

static bool is_model_call(const json_t *attributes)
{
    const char *operation =
        json_string_value(either(attributes, "gen_ai.operation.name", "llm.request.type"));
    if (operation)
        return log_litellm_is_chat_call(operation);
    /* An embedding has a model and a count too, but no answer. */
    return either(attributes, OUTPUT_NAMES[0], OUTPUT_NAMES[1]) ||
           field_is_set(attributes, "gen_ai.input.messages") ||
           field_is_set(attributes, "gen_ai.prompt.0.role");
}

static bool has_failed(const json_t *span, const json_t *attributes)
{
    const json_t *status = json_object_get(span, "status");
    return field_integer(status, "code") == STATUS_ERROR ||
           field_is(status, "code", "STATUS_CODE_ERROR") || field_is_set(attributes, "error.type");
}

static bool read_count(struct otel_reader *reader, const json_t *attributes, enum field_role role,
                       int32_t *tokens, struct error *error)
{
    const char *const *names = role == ROLE_INPUT_TOKENS ? INPUT_NAMES : OUTPUT_NAMES;
    const json_t *value = otel_attributes_take(attributes, names, role, reader->reading);
    struct number_style *style = &reader->entries->style;
    double number = 0;
    if (!value || (cell_read_number(value, style, true, &number) && number == 0))
        return true;
    return cell_read_tokens(value, FIELD_ROLE_NAMES[role], style, tokens, error);
}

static bool add_request(struct otel_reader *reader, const json_t *span, const json_t *attributes,
                        struct trace_request *request, struct error *error)
{
    bool has_prompt =
        log_prompt_has_text(&request->prompt) || reader->entries->options->has_prompt_length;
    if (request->input_tokens == 0 && has_failed(span, attributes)) {
        reader->failures++;
        return true;
    }
    if (request->input_tokens == 0 && !has_prompt) {
        reader->calls_without_prompt++;
        return true;
    }
    if (!request->time)
        return FAIL(error, "it has no start time");
    reading_note_field(reader->reading, ROLE_TIME, request->time_name);
    reader->links[reader->link_count - 1].entry = (uint32_t)reader->entries->count + 1;
    return trace_entries_add(reader->entries, request, error);
}

static bool add_call(struct otel_reader *reader, const json_t *span, const json_t *attributes,
                     struct error *error)
{
    const char *time_name =
        field_is_set(span, "startTimeUnixNano") ? "startTimeUnixNano" : "start_time";
    json_t *answer = log_value_parsed(
        otel_attributes_take(attributes, ANSWER_NAMES, ROLE_STRUCTURE, reader->reading));
    struct trace_request request = {
        .time = json_object_get(span, time_name),
        .time_name = time_name,
        .answer = answer,
        .conversation = trace_entries_hash_id(either(span, "traceId", "trace_id")),
        .has_trace_id = true,
        .line = rows_line(reader->rows),
    };
    otel_attributes_take_prompt(attributes, &request.prompt, reader->reading);
    bool valid =
        read_count(reader, attributes, ROLE_INPUT_TOKENS, &request.input_tokens, error) &&
        read_count(reader, attributes, ROLE_OUTPUT_TOKENS, &request.output_tokens, error) &&
        add_request(reader, span, attributes, &request, error);
    trace_request_fini(&request);
    json_decref(answer);
    return valid;
}

static void add_link(struct otel_reader *reader, uint64_t id, const json_t *span,
                     const json_t *attributes)
{
    reader->links = memory_grow(reader->links, &reader->link_capacity, reader->link_count + 1,
                                sizeof *reader->links);
    reader->links[reader->link_count++] = (struct span_link){
        .parent = hash_span_id(span, "parentSpanId", "parent_span_id"),
        .conversation = trace_entries_hash_id(otel_attributes_take(
            attributes, reader->conversation_names, ROLE_CONVERSATION, reader->reading)),
    };
    if (id)
        hash_index_set(&reader->link_by_id, id, (uint32_t)reader->link_count);
}

static bool add_span(struct otel_reader *reader, const json_t *span, struct error *error)
{
    uint64_t id = hash_span_id(span, "spanId", "span_id");
    if (!json_is_object(span))
        return FAIL(error, "a span is not a JSON object");
    if (reader->link_count == MAX_SPANS)
        return FAIL(error, "more than the limit of 100,000,000 spans");
    if (hash_index_get(&reader->link_by_id, id)) {
        reader->repeated_spans++;
        return true;
    }
    json_t *attributes = otel_attributes_of(span);
    add_link(reader, id, span, attributes);
    bool is_call = is_model_call(attributes);
    reader->other_spans += !is_call;
    bool valid = !is_call || add_call(reader, span, attributes, error);
    json_decref(attributes);
    return valid || FAIL(error, "span %s: %s",
                         cell_as_written(either(span, "spanId", "span_id")).text, error->text);
}

static const json_t *list_within(const json_t *value)
{
    static const char *const keys[] = {"resourceSpans", "scopeSpans", "instrumentationLibrarySpans",
                                       "spans"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (json_is_array(json_object_get(value, keys[i])))
            return json_object_get(value, keys[i]);
    }
    return NULL;
}

/* A resource or a scope may have no list, if that would be empty. */
static bool add_spans_within(struct otel_reader *reader, const json_t *holder, struct error *error)
{
    const json_t *list = list_within(holder);
    bool holds_spans = list == json_object_get(holder, "spans");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!(holds_spans ? add_span(reader, item, error) : add_spans_within(reader, item, error)))
            return false;
    }
    return true;
}

/* The collector may write its metrics and logs to the same file. */
static bool add_row(struct otel_reader *reader, const json_t *row, struct error *error)
{
    if (list_within(row))
        return add_spans_within(reader, row, error);
    if (either(row, "spanId", "span_id"))
        return add_span(reader, row, error);
    return either(row, "resourceMetrics", "resourceLogs") ||
           FAIL(error, "it has no spans, as the rows above do");
}

static const struct span_link *parent_of(const struct otel_reader *reader,
                                         const struct span_link *link)
{
    uint32_t number = hash_index_get(&reader->link_by_id, link->parent);
    return number ? &reader->links[number - 1] : NULL;
}

/* The id of a conversation is often only on the agent's span. */
static void inherit_conversation(const struct otel_reader *reader, const struct span_link *call)
{
    struct log_details *details = &reader->entries->details[call->entry - 1];
    const struct span_link *link = call;
    for (int depth = 0; link && !link->conversation && depth < MOST_ANCESTORS; depth++)
        link = parent_of(reader, link);
    if (link && link->conversation) {
        details->conversation = link->conversation;
        details->has_trace_id = false;
    } else if (details->conversation) {
        reading_note_field(reader->reading, ROLE_CONVERSATION, "the trace's id");
    }
}

/* NULL if the call lies within no other. */
static const struct span_link *enclosing_call(const struct otel_reader *reader,
                                              const struct span_link *call)
{
    const struct span_link *link = parent_of(reader, call);
    for (int depth = 0; link && !link->entry && depth < MOST_ANCESTORS; depth++)
        link = parent_of(reader, link);
    return link && link->entry && link != call ? link : NULL;
}

/* The inner span is the call that reached the model. It gets what only the outer one recorded. */
static void merge_into_inner(struct trace_entries *entries, size_t inner_index, size_t outer_index)
{
    struct trace_entry *inner = &entries->list[inner_index];
    struct trace_entry *outer = &entries->list[outer_index];
    bool is_first_inner = !outer->is_left_out;
    outer->is_left_out = true;
    if (!is_first_inner)
        return;
    bool lacks_input = inner->input_tokens == 0 || inner->input_is_estimated;
    bool lacks_output = inner->output_tokens == 0 || inner->output_is_estimated;
    /* The blocks go with the length that they were made for. */
    if (outer->has_text && (!inner->has_text || inner->input_is_estimated)) {
        inner->has_text = true;
        inner->blocks_offset = outer->blocks_offset;
        inner->block_bytes = outer->block_bytes;
        entries->details[inner_index].prompt = entries->details[outer_index].prompt;
    }
    if (lacks_input && outer->input_tokens > 0) {
        inner->input_tokens = outer->input_tokens;
        inner->input_is_estimated = outer->input_is_estimated;
    }
    if (lacks_output && outer->output_tokens > 0) {
        inner->output_tokens = outer->output_tokens;
        inner->output_is_estimated = outer->output_is_estimated;
    }
}

static void link_calls(struct otel_reader *reader)
{
    int64_t wrappers = 0;
    for (size_t i = 0; i < reader->link_count; i++) {
        const struct span_link *call = &reader->links[i];
        if (!call->entry)
            continue;
        inherit_conversation(reader, call);
        const struct span_link *outer = enclosing_call(reader, call);
        if (outer) {
            wrappers += !reader->entries->list[outer->entry - 1].is_left_out;
            merge_into_inner(reader->entries, call->entry - 1, outer->entry - 1);
        }
    }
    reading_remark_count(reader->reading, "spans around another of the same call, left out",
                         wrappers);
}

static bool check_named(const struct named_columns *named, struct error *error)
{
    for (enum field_role role = 0; role < ROLE_COUNT; role++) {
        if (role != ROLE_CONVERSATION && named->of_role[role])
            return FAIL(error,
                        "`fields.%s` does not apply to OpenTelemetry spans; only "
                        "`fields.conversation` does, and `content: true` sends their text",
                        FIELD_ROLE_NAMES[role]);
    }
    return true;
}

static bool read_spans(struct otel_reader *reader, struct error *error)
{
    if (!check_named(&reader->entries->options->named, error))
        return rows_fail_at_row(reader->rows, error);
    json_t *row = NULL;
    enum line_result result = rows_next(reader->rows, &row, error);
    for (; result == LINE_READ; result = rows_next(reader->rows, &row, error)) {
        if (!add_row(reader, row, error))
            return rows_fail_at_row(reader->rows, error);
    }
    return result == LINE_END;
}

bool log_otel_read(struct rows *rows, struct trace_entries *entries, struct error *error)
{
    struct reading *reading = &entries->facts->reading;
    const json_t *named = entries->options->named.of_role[ROLE_CONVERSATION];
    const char *const named_conversation[] = {json_string_value(json_array_get(named, 0)), NULL};
    struct otel_reader reader = {
        .entries = entries,
        .reading = reading,
        .rows = rows,
        .conversation_names = named ? named_conversation : CONVERSATION_NAMES,
    };
    entries->has_details = true;
    reading_remark(reading, "OpenTelemetry spans");
    bool valid = read_spans(&reader, error);
    if (valid)
        link_calls(&reader);
    reading_remark_count(reading, "spans that are not chat calls, left out", reader.other_spans);
    reading_remark_count(reading, "repeated spans, left out", reader.repeated_spans);
    reading_remark_count(reading, "failures without lengths, left out", reader.failures);
    reading_remark_count(reading, "calls with no prompt or length, left out",
                         reader.calls_without_prompt);
    free(reader.links);
    hash_index_fini(&reader.link_by_id);
    return valid;
}
