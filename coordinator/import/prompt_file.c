#include "coordinator/import/prompt_file.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "common/wire/message.h"
#include "coordinator/import/rows.h"

static const char *const COLUMNS[] = {"prompt", "prompts", "text", NULL};

/* The keys that may hold a row's prompt, by priority. The first LIST_KEY_COUNT must hold lists. */
enum {
    LIST_KEY_COUNT = 4
};
static const char *const PROMPT_KEYS[] = {"messages", "conversations", "conversation",
                                          "turns",    "prompt",        "prompts",
                                          "text",     "input",         NULL};

static json_t *new_prompt(void)
{
    return json_pack("{s[]}", "turns");
}

static bool is_blank(const json_t *text)
{
    return span_trimmed(span_of(json_string_value(text))).length == 0;
}

static bool add_user_turn(json_t *prompt, json_t *text, struct error *error)
{
    if (!json_is_string(text))
        return FAIL(error, "a prompt must be text");
    if (is_blank(text))
        return FAIL(error, "the prompt is empty");
    json_array_append_new(json_object_get(prompt, "turns"),
                          json_pack("[{ss sO}]", "role", "user", "content", text));
    return true;
}

/* Appends to the system prompt. `text` is a string, or a list of blocks that each have a `text`. */
static void add_system(json_t *prompt, const json_t *text)
{
    for (size_t i = 0; i < json_array_size(text); i++)
        add_system(prompt, json_object_get(json_array_get(text, i), "text"));
    if (!json_is_string(text))
        return;
    struct buffer joined = {0};
    buffer_append_text(&joined, field_text(prompt, "system"));
    buffer_format(&joined, "%s%s", joined.length ? "\n\n" : "", json_string_value(text));
    field_set_text(prompt, "system", joined.data);
    buffer_fini(&joined);
}

/* Makes one request that holds all the messages. Answers at the end, as training data has them, are
 * dropped, since the server is to give that answer. */
static bool read_messages(json_t *prompt, const json_t *messages, struct error *error)
{
    json_t *turn = json_array();
    json_array_append_new(json_object_get(prompt, "turns"), turn);
    size_t i = 0;
    json_t *message = NULL;
    json_array_foreach (messages, i, message) {
        const json_t *content = json_object_get(message, "content");
        bool is_system =
            field_is(message, "role", "system") || field_is(message, "role", "developer");
        if (field_is(message, "role", "") || (!content && !field_is(message, "role", "assistant")))
            return FAIL(error, "message %zu needs a role and content", i + 1);
        if (is_system && json_is_string(content) && json_array_size(turn) == 0)
            add_system(prompt, content);
        else
            json_array_append(turn, message);
    }
    while (field_is(json_array_get(turn, json_array_size(turn) - 1), "role", "assistant"))
        json_array_remove(turn, json_array_size(turn) - 1);
    return json_array_size(turn) > 0 || FAIL(error, "the messages hold no question");
}

/* Keeps only the user's turns, since the server will give the answers. */
static bool read_conversation(json_t *prompt, const json_t *conversation, struct error *error)
{
    static const char *const users[] = {"human", "user", NULL};
    static const char *const others[] = {"system",   "gpt",          "assistant",   "chatgpt",
                                         "bard",     "bing",         "model",       "tool",
                                         "function", "functioncall", "observation", NULL};
    size_t i = 0;
    const json_t *entry = NULL;
    json_array_foreach (conversation, i, entry) {
        const char *written = field_text(entry, field_is_set(entry, "from") ? "from" : "role");
        json_t *text = json_object_get(entry, field_is_set(entry, "from") ? "value" : "content");
        struct normalized_name speaker = rows_normalize_name(written);
        bool is_user = text_index(users, speaker.text) >= 0;
        if (!is_user && text_index(others, speaker.text) < 0)
            return FAIL(
                error,
                "entry %zu of the conversation is from '%.40s'; expected human, gpt or system",
                i + 1, written);
        if (is_user && !json_is_string(text))
            return FAIL(error, "entry %zu of the conversation has no text", i + 1);
        if (text_equals(speaker.text, "system") && json_is_string(text))
            add_system(prompt, text);
        else if (is_user && !is_blank(text))
            add_user_turn(prompt, text, error);
    }
    return true;
}

static bool read_content(json_t *prompt, const char *key, json_t *content, struct error *error)
{
    if (!json_is_array(content))
        return add_user_turn(prompt, content, error);
    if (text_starts_with(key, "conversation"))
        return read_conversation(prompt, content, error);
    if (!json_is_string(json_array_get(content, 0)))
        return read_messages(prompt, content, error);
    for (size_t i = 0; i < json_array_size(content); i++) {
        if (!add_user_turn(prompt, json_array_get(content, i), error))
            return false;
    }
    return true;
}

static void copy_tools(json_t *prompt, const json_t *row)
{
    /* Each has its normalized name, then its name in a request. */
    static const char *const names[][2] = {
        {"tools", "tools"}, {"toolchoice", "tool_choice"}, {"responseformat", "response_format"}};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        json_t *value = json_object_get(row, names[i][0]);
        if (field_is_set(row, names[i][0]))
            json_object_set(field_object(prompt, "fields"), names[i][1], value);
    }
}

/* Keeps the fields of a batch file's request, except those that the spec decides. */
static void copy_request_fields(json_t *prompt, json_t *body)
{
    static const char *const set_by_spec[] = {"model",
                                              "stream",
                                              "stream_options",
                                              "system",
                                              "max_tokens",
                                              "max_completion_tokens",
                                              "max_output_tokens",
                                              NULL};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (body, key, value) {
        if (text_index(set_by_spec, key) < 0 && text_index(PROMPT_KEYS, key) < 0)
            json_object_set(field_object(prompt, "fields"), key, value);
    }
}

/* A "turns" of 3 or a "conversation" of "c-17" only describes the prompt beside it. */
static const char *prompt_key_of(const json_t *row)
{
    for (size_t i = 0; PROMPT_KEYS[i]; i++) {
        const json_t *value = json_object_get(row, PROMPT_KEYS[i]);
        if (json_is_array(value) || (json_is_string(value) && i >= LIST_KEY_COUNT))
            return PROMPT_KEYS[i];
    }
    return NULL;
}

static bool read_row(json_t *prompt, json_t *row, struct error *error)
{
    if (json_is_string(row))
        return add_user_turn(prompt, row, error);
    if (json_is_object(json_object_get(row, "body"))) {
        row = json_object_get(row, "body");
        copy_request_fields(prompt, row);
    }
    const char *key = prompt_key_of(row);
    /* In Alpaca's files, `input` is only the second half of a prompt. */
    if (!key || (text_equals(key, "input") && field_is_set(row, "instruction")))
        return FAIL(error, "no prompt here: it is empty, or not under `prompt`, `text`, `turns`, "
                           "`messages` or `conversations`");
    add_system(prompt, json_object_get(row, "system"));
    copy_tools(prompt, row);
    if (!read_content(prompt, key, json_object_get(row, key), error))
        return false;
    return json_array_size(json_object_get(prompt, "turns")) <= MAX_TURNS ||
           FAIL(error, "more than the limit of %d turns", MAX_TURNS);
}

static void append_prompt(struct buffer *attachment, const json_t *prompt)
{
    char *line = memory_checked(json_dumps(prompt, JSON_COMPACT));
    buffer_append_text(attachment, line);
    buffer_append_byte(attachment, '\n');
    free(line);
}

void prompt_file_append_text(struct buffer *attachment, const char *text)
{
    json_t *prompt = json_pack("{s[[{ss ss}]]}", "turns", "role", "user", "content", text);
    append_prompt(attachment, prompt);
    json_decref(prompt);
}

static bool add_row(struct buffer *attachment, json_t *row, const json_t *shared_system,
                    struct prompt_facts *facts, struct error *error)
{
    /* {"prompts": [...]} wraps a whole list. */
    const json_t *wrapped = json_object_get(row, prompt_key_of(row) ? "prompts" : "data");
    if (json_array_size(wrapped) > 0) {
        for (size_t i = 0; i < json_array_size(wrapped); i++) {
            if (!add_row(attachment, json_array_get(wrapped, i), json_object_get(row, "system"),
                         facts, error))
                return FAIL(error, "entry %zu of the list: %s", i + 1, error->text);
        }
        return true;
    }
    json_t *prompt = new_prompt();
    add_system(prompt, shared_system);
    bool valid = read_row(prompt, row, error);
    bool has_turns = json_array_size(json_object_get(prompt, "turns")) > 0;
    if (valid && has_turns)
        append_prompt(attachment, prompt);
    facts->has_fields |= field_is_set(prompt, "fields");
    facts->prompts += has_turns;
    facts->skipped += !has_turns;
    json_decref(prompt);
    return valid && (attachment->length <= MAX_ATTACHMENT_BYTES ||
                     FAIL(error, "the prompts so far take more than the limit of 512 MiB"));
}

/* Refuses JSON in a file that was taken for plain lines because of its first line. Sending that
 * JSON as text would silently measure the wrong prompts. */
static bool check_plain_line(const json_t *line, struct error *error)
{
    const char *text = json_string_value(line);
    json_t *entry = text[0] == '{' ? json_loads(text, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    bool is_entry = rows_first_key(entry, PROMPT_KEYS) || field_is_set(entry, "body");
    json_decref(entry);
    if (is_entry || text_equals(text, "[") || text_equals(text, "{"))
        return FAIL(error, "this line is JSON, and the lines above it are not; remove them");
    return true;
}

static bool read_rows(struct rows *rows, struct buffer *attachment, struct prompt_facts *facts,
                      struct error *error)
{
    for (;;) {
        json_t *row = NULL;
        enum line_result result = rows_next(rows, &row, error);
        if (result != LINE_READ)
            return result == LINE_END;
        if ((rows_format(rows) == ROWS_LINES && !check_plain_line(row, error)) ||
            !add_row(attachment, row, NULL, facts, error))
            return rows_fail_at_row(rows, error);
    }
}

static bool check_format(const struct rows *rows, const char *path, struct error *error)
{
    if (rows_format(rows) != ROWS_LINES || rows_format_by_extension(path) == ROWS_LINES)
        return true;
    if (rows_format_by_extension(path) == ROWS_CSV)
        return FAIL(error, "%s:1: no header with a column named prompt or text", path);
    return FAIL(error, "%s:1: it does not start with a JSON object or list", path);
}

bool prompt_file_read(struct text_file *file, struct buffer *attachment, struct prompt_facts *facts,
                      struct error *error)
{
    const char *path = text_file_name(file);
    *facts = (struct prompt_facts){0};
    struct rows *rows = rows_open(file, COLUMNS, error);
    if (!rows)
        return false;
    bool valid = check_format(rows, path, error) && read_rows(rows, attachment, facts, error);
    rows_close(rows);
    return valid && (facts->prompts > 0 || FAIL(error, "%s holds no prompt", path));
}
