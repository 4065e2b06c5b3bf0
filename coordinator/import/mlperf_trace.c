/* Reads MLPerf's agentic conversations: one message a line, with a conversation's lines together.
 * Each line of a user or of tools makes a request, whose history is the recorded one. */
#include <glib.h>

#include "common/json_fields.h"
#include "common/plan/packed_trace.h"
#include "coordinator/import/cell.h"
#include "coordinator/import/chat_parts.h"
#include "coordinator/import/chat_tools.h"
#include "coordinator/import/conversation_reader.h"

/* One line. */
struct turn {
    size_t line;
    int64_t number;
    bool is_request;
    json_t *messages;
    json_t *system; /* these two may be NULL */
    json_t *tools;
    int64_t delay_us;
    int64_t output_tokens;
};

struct mlperf {
    struct conversation_reader *reader;
    struct buffer id; /* of the open conversation */
    struct buffer next_id;
    GArray *turns;
    json_t *first_lines; /* of every conversation, by id */
};

/* A conversation while it is being written. */
struct history {
    json_t *content; /* of the next request */
    size_t sent_messages;
    const json_t *system;
    const json_t *tools;
};

static void turn_fini(void *item)
{
    struct turn *turn = item;
    json_decref(turn->messages);
    json_decref(turn->system);
    json_decref(turn->tools);
}

static bool add_tool_results(json_t *messages, const json_t *results, struct error *error)
{
    if (!json_is_array(results))
        return FAIL(error, "tool_results is not a list");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        json_t *content = json_object_get(result, "content");
        const char *call_id = field_text(result, "tool_call_id");
        if (!call_id[0] || !content)
            return FAIL(error, "tool_results[%zu] needs a `tool_call_id` and a `content`", i);
        json_array_append_new(messages, json_pack("{ss ss so}", "role", "tool", "tool_call_id",
                                                  call_id, "content", chat_text_of(content)));
    }
    return true;
}

/* The chat API has a call's arguments as text, and the file may have them as an object. */
static bool set_tool_calls(json_t *message, json_t *calls, struct error *error)
{
    if (!json_is_array(calls))
        return FAIL(error, "tool_calls is not a list");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *function = json_object_get(json_array_get(calls, i), "function");
        json_t *arguments = json_object_get(function, "arguments");
        if (!field_text(function, "name")[0])
            return FAIL(error, "tool_calls[%zu] has no `function` with a `name`", i);
        if (arguments)
            json_object_set_new(function, "arguments", chat_text_of(arguments));
    }
    json_object_set(message, "tool_calls", calls);
    return true;
}

static bool add_message(json_t *messages, const struct row *row, const char *role,
                        struct error *error)
{
    static const char *const copied[] = {"name", "tool_call_id", "reasoning_content"};
    json_t *content = row_take_named(row, "content", ROLE_PROMPT);
    json_t *calls = row_take_named(row, "tool_calls", ROLE_PROMPT);
    if (content && !json_is_string(content) && !json_is_array(content))
        return FAIL(error, "content is neither a text nor a list of parts");
    if (!content && text_equals(role, "user"))
        return FAIL(error, "a user's message has no `content`");
    json_t *message = json_pack("{ss sO?}", "role", role, "content", content);
    json_array_append_new(messages, message);
    if (!content && !calls)
        field_set_text(message, "content", "");
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        json_t *value = row_take_named(row, copied[i], ROLE_PROMPT);
        if (value)
            json_object_set(message, copied[i], value);
    }
    return !calls || set_tool_calls(message, calls, error);
}

static bool read_messages(const struct row *row, struct turn *turn, struct error *error)
{
    static const char *const roles[] = {"user", "assistant", "tool", NULL};
    const json_t *value = row_take_named(row, "role", ROLE_STRUCTURE);
    if (!value)
        return FAIL(error, "it has no `role`");
    struct label role = cell_as_written(value);
    if (text_index(roles, role.text) < 0)
        return FAIL(error, "role '%s' is not user, assistant or tool", role.text);
    turn->is_request = !text_equals(role.text, "assistant");
    const json_t *results = NULL;
    if (text_equals(role.text, "tool"))
        results = row_take_named(row, "tool_results", ROLE_PROMPT);
    if (results)
        return add_tool_results(turn->messages, results, error);
    return add_message(turn->messages, row, role.text, error);
}

static bool read_settings(struct conversation_reader *reader, const struct row *row,
                          struct turn *turn)
{
    static const struct wanted_field delay = {"delay_seconds", ROLE_TIME, OPTIONAL};
    static const struct wanted_field limit = {"max_new_tokens", ROLE_OUTPUT_TOKENS, OPTIONAL};
    static const struct wanted_field alias = {"max_completion_tokens", ROLE_OUTPUT_TOKENS,
                                              OPTIONAL};
    turn->system = json_incref(row_take_named(row, "system", ROLE_SYSTEM));
    turn->tools = json_incref(row_take_named(row, "tools", ROLE_REQUEST_FIELDS));
    if (turn->system && !json_is_string(turn->system))
        return FAIL(reader->error, "system is not a text");
    if (turn->tools && !json_is_array(turn->tools))
        return FAIL(reader->error, "tools is not a list");
    return !turn->is_request ||
           (conversation_reader_seconds(reader, row, delay, &turn->delay_us) &&
            conversation_reader_tokens(reader, row, limit, &turn->output_tokens) &&
            conversation_reader_tokens(reader, row, alias, &turn->output_tokens));
}

/* The system prompt and the tools hold until another line changes them. */
static void extend_history(struct history *history, const struct turn *turn)
{
    if (!history->content)
        history->content =
            json_pack("{sI s[]}", "kept", (json_int_t)history->sent_messages, "messages");
    json_array_extend(json_object_get(history->content, "messages"), turn->messages);
    if (turn->system && !json_equal(turn->system, history->system)) {
        history->system = turn->system;
        json_object_set(history->content, "system", turn->system);
    }
    if (turn->tools && !json_equal(turn->tools, history->tools)) {
        history->tools = turn->tools;
        chat_set_tools(field_object(history->content, "fields"), turn->tools);
    }
}

static bool write_request(struct conversation_reader *reader, struct history *history,
                          const struct turn *turn)
{
    struct buffer content = {0};
    buffer_append_json(&content, history->content);
    history->sent_messages += json_array_size(json_object_get(history->content, "messages"));
    json_decref(history->content);
    history->content = NULL;
    struct scripted_request request = {.pause_us = turn->delay_us,
                                       .output_tokens = turn->output_tokens,
                                       .content = buffer_span(&content)};
    bool valid = conversation_reader_add_after(reader, reader->writer.request_count - 1, request);
    buffer_fini(&content);
    return valid;
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *first = left;
    const struct turn *second = right;
    return (first->number > second->number) - (first->number < second->number);
}

static bool write_turns(struct mlperf *trace, struct history *history)
{
    struct conversation_reader *reader = trace->reader;
    g_array_sort(trace->turns, compare_turns);
    for (guint i = 0; i < trace->turns->len; i++) {
        const struct turn *turn = &g_array_index(trace->turns, struct turn, i);
        reader->line = turn->line;
        if (i > 0 && turn[-1].number == turn->number)
            return FAIL(reader->error, "line %zu has turn %lld of this conversation too",
                        turn[-1].line, (long long)turn->number);
        extend_history(history, turn);
        if (turn->is_request && !write_request(reader, history, turn))
            return false;
    }
    if (trace->turns->len > 0 && reader->writer.request_count == 0)
        return FAIL(reader->error, "its conversation has no line of a user or a tool");
    return script_writer_end_conversation(&reader->writer, buffer_span(&trace->id), 0,
                                          reader->error);
}

static bool end_conversation(struct mlperf *trace)
{
    struct history history = {0};
    bool valid = write_turns(trace, &history);
    json_decref(history.content);
    g_array_set_size(trace->turns, 0);
    return valid;
}

static bool move_to_conversation(struct mlperf *trace, const char *id)
{
    size_t line = trace->reader->line;
    if (text_equals(id, buffer_text(&trace->id)))
        return true;
    if (field_is_set(trace->first_lines, id))
        return FAIL(trace->reader->error,
                    "its conversation began in line %lld, and others came between; keep a "
                    "conversation's lines together",
                    (long long)field_integer(trace->first_lines, id));
    if (!end_conversation(trace))
        return false;
    trace->reader->line = line;
    field_set_integer(trace->first_lines, id, (int64_t)line);
    buffer_clear(&trace->id);
    buffer_append_text(&trace->id, id);
    return true;
}

static bool add_row(void *owner, const struct row *row)
{
    static const struct wanted_field id = {"conversation_id", ROLE_CONVERSATION, REQUIRED};
    static const struct wanted_field number = {"turn", ROLE_STRUCTURE, REQUIRED};
    struct mlperf *trace = owner;
    struct conversation_reader *reader = trace->reader;
    const char *type = json_string_value(row_peek_named(row, "_type"));
    if (type && text_equals(type, "dataset_metadata"))
        return true;
    if (!conversation_reader_id(reader, row, id, &trace->next_id) ||
        !move_to_conversation(trace, buffer_text(&trace->next_id)))
        return false;
    struct turn turn = {.line = reader->line, .messages = json_array()};
    bool valid = conversation_reader_count(reader, row, number, &turn.number) &&
                 read_messages(row, &turn, reader->error) && read_settings(reader, row, &turn);
    g_array_append_val(trace->turns, turn);
    return valid;
}

bool mlperf_trace_read(struct conversation_reader *reader, struct text_file *file)
{
    struct mlperf trace = {
        .reader = reader,
        .turns = g_array_new(false, false, sizeof(struct turn)),
        .first_lines = json_object(),
    };
    g_array_set_clear_func(trace.turns, turn_fini);
    reader->facts->block_tokens = TRACE_BLOCK_TOKENS;
    bool valid =
        conversation_reader_each_row(reader, file, add_row, &trace) &&
        (end_conversation(&trace) || conversation_reader_fail_at(reader, file, reader->line));
    g_array_unref(trace.turns);
    json_decref(trace.first_lines);
    buffer_fini(&trace.id);
    buffer_fini(&trace.next_id);
    return valid;
}
