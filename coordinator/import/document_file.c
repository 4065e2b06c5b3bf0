#include "coordinator/import/document_file.h"

#include "common/json_fields.h"
#include "common/plan/plan.h"
#include "common/wire/message.h"
#include "coordinator/import/prompt_text.h"
#include "coordinator/import/rows.h"

/* By priority. Each may hold a text or a list of them. A query is a text like any other to embed.
 */
#define DOCUMENT_COLUMNS                                                                           \
    "documents", "texts", "passages", "input", "inputs", "text", "document", "passage", "content", \
        "sentence", "prompt"
#define QUERY_COLUMNS "query", "question"

static const char *const DOCUMENT_NAMES[] = {DOCUMENT_COLUMNS, NULL};
static const char *const QUERY_NAMES[] = {QUERY_COLUMNS, NULL};
static const char *const ALL_NAMES[] = {DOCUMENT_COLUMNS, QUERY_COLUMNS, NULL};

struct file_reader {
    const struct named_columns *named;
    bool takes_queries;
    struct reading *reading;
    struct error *error;

    struct attachment *prompts;
    bool has_whole_requests;
    int64_t rows_without_query;
};

/* What one row holds. */
struct row_texts {
    json_t *messages;   /* one for each text of its lists */
    struct buffer text; /* its other texts, joined */
    struct buffer query;
};

static void add_message(json_t *messages, const struct buffer *text)
{
    json_array_append_new(messages, json_pack("{ss ss%}", "role", "user", "content",
                                              buffer_text(text), text->length));
}

/* Cohere and Jina also take a document as {"text": ...}. A number would be a token's id. */
static bool add_list(struct row_texts *texts, const json_t *list, struct error *error)
{
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach (list, i, item) {
        const json_t *text = json_is_object(item) ? json_object_get(item, "text") : item;
        if (!json_is_string(text) || !row_is_value(text))
            return FAIL(error, "item %zu of its list is empty, or is not a text", i + 1);
        json_array_append_new(texts->messages,
                              json_pack("{ss sO}", "role", "user", "content", text));
    }
    return true;
}

static bool add_value(struct row_texts *texts, const json_t *value, struct error *error)
{
    if (json_is_array(value))
        return add_list(texts, value, error);
    return !value || prompt_text_append(&texts->text, value) ||
           FAIL(error, "expected a text, or a list of texts");
}

static bool take_documents(const struct file_reader *reader, const struct row *row,
                           struct row_texts *texts)
{
    const json_t *names = reader->named->of_role[ROLE_PROMPT];
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!add_value(texts, row_take_named(row, name, ROLE_PROMPT), reader->error))
            return false;
    }
    if (names)
        return true;
    struct row_field *field = row_find_any(row, reader->takes_queries ? DOCUMENT_NAMES : ALL_NAMES);
    return add_value(texts, row_take(row, field, ROLE_PROMPT), reader->error);
}

static bool read_fields(const struct file_reader *reader, const struct row *row,
                        struct row_texts *texts)
{
    if (!take_documents(reader, row, texts))
        return false;
    if (texts->text.length == 0 && json_array_size(texts->messages) == 0)
        return FAIL(reader->error,
                    "it has no text to send; its fields are %s, and `fields: {prompt: NAME}` "
                    "names the one to use",
                    row_list_columns(row).text);
    struct row_field *query = reader->takes_queries ? row_find_any(row, QUERY_NAMES) : NULL;
    return !query || prompt_text_append(&texts->query, row_take(row, query, ROLE_PROMPT)) ||
           FAIL(reader->error, "its query is not a text");
}

/* A row of OpenAI's batch files has the request in `body`. */
static bool read_object(const struct file_reader *reader, json_t *object, struct row_texts *texts)
{
    struct row row;
    row_init(&row, object, reader->reading);
    struct row_field *body = row_find(&row, "body");
    bool valid = false;
    if (body && json_is_object(body->value) && !reader->named->of_role[ROLE_PROMPT]) {
        struct row inner;
        row_init_within(&inner, row_take(&row, body, ROLE_STRUCTURE), &row, body);
        valid = read_fields(reader, &inner, texts);
        row_fini(&inner);
    } else {
        valid = read_fields(reader, &row, texts);
    }
    row_fini(&row);
    return valid;
}

static bool check_shape(struct file_reader *reader, bool is_whole, size_t documents)
{
    if (attachment_prompt_count(reader->prompts) == 0)
        reader->has_whole_requests = is_whole;
    if (is_whole != reader->has_whole_requests)
        return FAIL(reader->error, "it has %s, and the first row has %s; give all rows one shape",
                    is_whole ? "a list of texts" : "one text", is_whole ? "one text" : "a list");
    return documents <= MAX_DOCUMENTS ||
           FAIL(reader->error, "its %zu texts are more than the limit of %d for a request",
                documents, MAX_DOCUMENTS);
}

static bool keep_row(struct file_reader *reader, struct row_texts *texts)
{
    bool is_whole = json_array_size(texts->messages) > 0;
    if (texts->text.length > 0)
        add_message(texts->messages, &texts->text);
    if (!check_shape(reader, is_whole, json_array_size(texts->messages)))
        return false;
    json_t *prompt = json_pack("{s[O]}", "turns", texts->messages);
    if (texts->query.length > 0)
        json_object_set_new(prompt, "query", json_stringn(texts->query.data, texts->query.length));
    if (is_whole)
        field_set_flag(prompt, WHOLE_REQUEST_KEY, true);
    reader->rows_without_query += reader->takes_queries && texts->query.length == 0;
    attachment_add_prompt(reader->prompts, prompt);
    json_decref(prompt);
    return attachment_wire_bytes(reader->prompts) <= MAX_ATTACHMENT_BYTES ||
           FAIL(reader->error, "the texts so far take more than the limit of 512 MiB");
}

static bool add_row(struct file_reader *reader, json_t *value)
{
    struct row_texts texts = {.messages = json_array()};
    bool valid = json_is_object(value) ? read_object(reader, value, &texts)
                                       : add_value(&texts, value, reader->error);
    if (valid && texts.text.length == 0 && json_array_size(texts.messages) == 0)
        valid = FAIL(reader->error, "it has no text to send");
    valid = valid && keep_row(reader, &texts);
    json_decref(texts.messages);
    buffer_fini(&texts.text);
    buffer_fini(&texts.query);
    return valid;
}

static bool read_rows(struct file_reader *reader, struct rows *rows)
{
    for (;;) {
        json_t *row = NULL;
        enum line_result result = rows_next(rows, &row, reader->error);
        if (result != LINE_READ)
            return result == LINE_END;
        if (!add_row(reader, row))
            return rows_fail_at_row(rows, reader->error);
    }
}

/* Sending the lines of a table, or of broken JSON, as texts would measure the wrong thing. */
static bool check_format(const struct file_reader *reader, const struct rows *rows,
                         const char *path)
{
    enum rows_format by_extension = rows_format_by_extension(path);
    if (rows_format(rows) != ROWS_LINES ||
        (by_extension == ROWS_LINES && !reader->named->of_role[ROLE_PROMPT]))
        return true;
    if (by_extension == ROWS_JSON)
        return FAIL(reader->error, "%s:1: it does not start with a JSON object or list", path);
    return FAIL(reader->error,
                "%s:1: no header names a column of texts; its columns seem to be %s, and "
                "`fields: {prompt: NAME}` names the one to use",
                path, rows_guess_columns(rows).text);
}

struct attachment *document_file_read(struct text_file *file, const struct named_columns *named,
                                      bool takes_queries, struct prompt_facts *facts,
                                      struct error *error)
{
    const char *path = text_file_name(file);
    *facts = (struct prompt_facts){0};
    struct rows *rows = rows_open(file, &(struct rows_options){ALL_NAMES, named, true}, error);
    if (!rows)
        return NULL;
    struct file_reader reader = {
        .named = named,
        .takes_queries = takes_queries,
        .reading = &facts->reading,
        .error = error,
        .prompts = attachment_new(ATTACHMENT_PROMPTS),
    };
    bool valid =
        check_format(&reader, rows, path) && read_rows(&reader, rows) &&
        (attachment_prompt_count(reader.prompts) > 0 || FAIL(error, "%s holds no text", path)) &&
        rows_check_named(rows, named, &facts->reading, error);
    facts->prompts = (int64_t)attachment_prompt_count(reader.prompts);
    reading_remark_count(&facts->reading, "rows with no query, for which one is made up",
                         reader.rows_without_query);
    rows_close(rows, &facts->reading);
    if (valid)
        return reader.prompts;
    attachment_release(reader.prompts);
    return NULL;
}
