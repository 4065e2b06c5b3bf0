#include "coordinator/import/prompt_file.h"

#include <glib.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/plan.h"
#include "common/wire/message.h"
#include "coordinator/import/cache_marks.h"
#include "coordinator/import/history_links.h"
#include "coordinator/import/prompt_row.h"
#include "coordinator/import/prompt_sessions.h"
#include "coordinator/import/rows.h"

struct prompt_reader {
    struct rows *rows;
    const struct named_columns *named;
    struct media_source media;
    struct number_style number_style;
    struct prompt_facts *facts;
    struct error *error;

    bool keeps_no_prompts;
    bool removes_cache_marks;
    bool had_cache_marks;

    struct attachment *prompts; /* until the last is read, a session's rows are still apart */
    json_t *first_prompt;
    struct prompt_sessions sessions;
    int64_t entries;
    bool has_entry_of_columns;
};

void read_prompts_fini(struct read_prompts *read)
{
    attachment_release(read->prompts);
    reading_fini(&read->facts.reading);
    *read = (struct read_prompts){0};
}

struct attachment *prompt_file_of_text(const char *text)
{
    struct attachment *attachment = attachment_new(ATTACHMENT_PROMPTS);
    json_t *prompt = json_pack("{s[[{ss ss}]]}", "turns", "role", "user", "content", text);
    attachment_add_prompt(attachment, prompt);
    json_decref(prompt);
    return attachment;
}

static size_t count_turns(const json_t *prompt)
{
    return json_array_size(json_object_get(prompt, "turns"));
}

static void add_turns_to_facts(struct prompt_facts *facts, const json_t *prompt)
{
    const json_t *lengths = json_object_get(prompt, "output_tokens");
    facts->turns += (int64_t)count_turns(prompt);
    for (size_t i = 0; i < count_turns(prompt); i++)
        facts->turns_without_length += json_integer_value(json_array_get(lengths, i)) == 0;
}

static bool have_equal(const json_t *first, const json_t *second, const char *key)
{
    const json_t *value = json_object_get(first, key);
    return value ? json_equal(value, json_object_get(second, key)) : !field_is_set(second, key);
}

static void add_settings_to_facts(struct prompt_reader *reader, json_t *prompt)
{
    if (!reader->first_prompt)
        reader->first_prompt = json_incref(prompt);
    const json_t *first = reader->first_prompt;
    reader->facts->has_optional_fields |= field_is_set(prompt, OPTIONAL_FIELDS_KEY);
    reader->facts->settings_differ |= !have_equal(first, prompt, "system") ||
                                      !have_equal(first, prompt, "fields") ||
                                      !have_equal(first, prompt, OPTIONAL_FIELDS_KEY);
}

static bool keep_prompt(struct prompt_reader *reader, json_t *prompt, const json_t *session_id)
{
    if (count_turns(prompt) == 0) {
        reader->facts->skipped++;
        return true;
    }
    if (reader->keeps_no_prompts) {
        add_settings_to_facts(reader, prompt);
        return true;
    }
    if (reader->removes_cache_marks)
        reader->had_cache_marks |= cache_marks_remove(prompt);
    size_t earlier_turns = prompt_sessions_add(&reader->sessions, session_id, prompt,
                                               attachment_prompt_count(reader->prompts));
    if (earlier_turns == 0)
        add_settings_to_facts(reader, prompt);
    else if (earlier_turns + count_turns(prompt) > MAX_TURNS)
        return FAIL(reader->error, "its session has more than the limit of %d turns", MAX_TURNS);
    add_turns_to_facts(reader->facts, prompt);
    attachment_add_prompt(reader->prompts, prompt);
    return attachment_wire_bytes(reader->prompts) <= MAX_ATTACHMENT_BYTES ||
           FAIL(reader->error, "the prompts so far take more than the limit of 512 MiB");
}

/* The last two are those of the entry that the row stands in, or NULL. */
static bool add_row(struct prompt_reader *reader, json_t *value, const json_t *shared_system,
                    const json_t *shared_session_id)
{
    struct prompt_draft draft = {
        .prompt = prompt_draft_new_prompt(),
        .converter = {&reader->media, &reader->facts->reading, reader->error},
        .named = reader->named,
        .number_style = &reader->number_style,
    };
    const json_t *session_id = NULL;
    prompt_draft_add_system(&draft, shared_system);
    bool valid = prompt_row_read(&draft, value, &session_id) &&
                 keep_prompt(reader, draft.prompt, session_id ? session_id : shared_session_id);
    json_decref(draft.prompt);
    return valid;
}

/* AIPerf's inputs.json has a request for each turn of a session. One with an answer among its
 * messages holds its own history, and is not joined. */
static bool add_payloads(struct prompt_reader *reader, json_t *session, const json_t *shared_system)
{
    struct row row;
    row_init(&row, session, &reader->facts->reading);
    const json_t *id = prompt_sessions_take_id(&row);
    const json_t *payloads = row_take_named(&row, "payloads", ROLE_STRUCTURE);
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(payloads); i++) {
        json_t *payload = json_array_get(payloads, i);
        bool has_history = fields_find(json_object_get(payload, "messages"), "role", "assistant");
        json_t *request = json_pack("{sO}", "payload", payload);
        valid = add_row(reader, request, shared_system, has_history ? NULL : id);
        json_decref(request);
    }
    row_fini(&row);
    return valid;
}

static bool add_row_or_payloads(struct prompt_reader *reader, json_t *value,
                                const json_t *shared_system)
{
    bool has_payloads = json_array_size(json_object_get(value, "payloads")) > 0 &&
                        !reader->named->of_role[ROLE_PROMPT] && !prompt_row_is_known(value);
    return has_payloads ? add_payloads(reader, value, shared_system)
                        : add_row(reader, value, shared_system, NULL);
}

/* {"prompts": [...]} and {"data": [...]} wrap a whole list of rows. */
static struct row_field *find_wrapped_list(const struct prompt_reader *reader,
                                           const struct row *row, json_t *value)
{
    const json_t *names = reader->named->of_role[ROLE_PROMPT];
    const char *name = json_string_value(json_array_get(names, 0));
    if (name && row_peek_named(row, name))
        return NULL;
    struct row_field *field = row_find(row, "prompts");
    if (!field && row_find(row, "data") && !prompt_row_is_known(value))
        field = row_find(row, "data");
    return field && json_is_array(field->value) ? field : NULL;
}

static bool add_rows_within(struct prompt_reader *reader, const struct row *wrapper,
                            struct row_field *field)
{
    const json_t *list = row_take(wrapper, field, ROLE_STRUCTURE);
    const json_t *system = row_take(wrapper, row_find(wrapper, "system"), ROLE_SYSTEM);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!add_row_or_payloads(reader, json_array_get(list, i), system))
            return FAIL(reader->error, "entry %zu of the list: %s", i + 1, reader->error->text);
    }
    return true;
}

/* Hugging Face's to_dict writes a table as one object, with a list for each column. */
static bool may_be_columns(const struct row *row)
{
    if (row->count < 2 || row_has_column(row, "turns") || row_has_column(row, "conversations"))
        return false;
    size_t length = json_array_size(row->fields[0].value);
    for (size_t i = 1; i < row->count; i++) {
        if (json_array_size(row->fields[i].value) != length)
            return false;
    }
    return length > 1;
}

static bool check_not_columns(const struct prompt_reader *reader, const char *path)
{
    if (reader->entries > 1 || !reader->has_entry_of_columns ||
        count_turns(reader->first_prompt) < 2)
        return true;
    return FAIL(reader->error,
                "%s is one object of equally long lists, which could be a table's columns or one "
                "conversation; save a table as JSON Lines, as Hugging Face's `to_json` does, or "
                "put a conversation under `turns`",
                path);
}

static bool add_entry(struct prompt_reader *reader, json_t *value)
{
    struct row row;
    row_init(&row, value, &reader->facts->reading);
    struct row_field *wrapped = find_wrapped_list(reader, &row, value);
    reader->entries++;
    reader->has_entry_of_columns |= !wrapped && may_be_columns(&row);
    bool valid =
        wrapped ? add_rows_within(reader, &row, wrapped) : add_row_or_payloads(reader, value, NULL);
    if (wrapped)
        row_fini(&row);
    else
        row_discard(&row);
    return valid;
}

/* Refuses JSON in a file that was taken for plain lines because of its first line. Sending that
 * JSON as text would silently measure the wrong prompts. */
static bool check_plain_line(const json_t *line, struct error *error)
{
    const char *text = json_string_value(line);
    json_t *entry = text[0] == '{' ? json_loads(text, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    bool is_entry = entry && prompt_row_is_known(entry);
    json_decref(entry);
    if (is_entry || text_equals(text, "[") || text_equals(text, "{"))
        return FAIL(error, "this line is JSON, and the lines above it are not; remove them");
    return true;
}

static bool read_rows(struct prompt_reader *reader)
{
    for (;;) {
        json_t *row = NULL;
        enum line_result result = rows_next(reader->rows, &row, reader->error);
        if (result != LINE_READ)
            return result == LINE_END;
        if ((rows_format(reader->rows) == ROWS_LINES && !check_plain_line(row, reader->error)) ||
            !add_entry(reader, row))
            return rows_fail_at_row(reader->rows, reader->error);
    }
}

static bool check_format(const struct prompt_reader *reader, const char *path)
{
    enum rows_format by_extension = rows_format_by_extension(path);
    if (rows_format(reader->rows) != ROWS_LINES ||
        (by_extension == ROWS_LINES && !reader->named->of_role[ROLE_PROMPT]))
        return true;
    if (by_extension == ROWS_JSON)
        return FAIL(reader->error, "%s:1: it does not start with a JSON object or list", path);
    struct column_list columns = rows_guess_columns(reader->rows);
    prompt_row_refuse_columns(&columns, "no header names a column of prompts", reader->error);
    return FAIL(reader->error, "%s:1: %s", path, reader->error->text);
}

static bool check_has_prompts(const struct prompt_reader *reader, const char *path)
{
    return reader->first_prompt || FAIL(reader->error, "%s holds no prompt", path);
}

static void link_prompts(struct prompt_reader *reader)
{
    struct prompt_facts *facts = reader->facts;
    prompt_sessions_join(&reader->sessions, &reader->prompts);
    facts->in_histories = history_links_add(&reader->prompts);
    facts->prompts = (int64_t)attachment_prompt_count(reader->prompts);
    for (size_t i = 0; i < attachment_prompt_count(reader->prompts); i++)
        facts->has_single_turns |= attachment_turn_count(reader->prompts, i) == 1;
}

struct attachment *prompt_file_read(struct text_file *file,
                                    const struct prompt_file_options *options,
                                    struct prompt_facts *facts, struct error *error)
{
    const char *path = text_file_name(file);
    const char **columns = prompt_row_columns();
    struct rows *rows =
        rows_open(file, &(struct rows_options){columns, &options->named, true}, error);
    g_free(columns);
    *facts = (struct prompt_facts){0};
    if (!rows)
        return NULL;
    struct prompt_reader reader = {
        .rows = rows,
        .named = &options->named,
        .media = options->media,
        .number_style = {.delimiter = rows_delimiter(rows)},
        .facts = facts,
        .error = error,
        .keeps_no_prompts = options->keeps_no_prompts,
        .removes_cache_marks = options->removes_cache_marks,
        .prompts = attachment_new(ATTACHMENT_PROMPTS),
    };
    bool valid = check_format(&reader, path) && read_rows(&reader) &&
                 check_not_columns(&reader, path) && check_has_prompts(&reader, path) &&
                 rows_check_named(rows, &options->named, &facts->reading, error);
    if (valid && reader.had_cache_marks)
        reading_note_field(&facts->reading, ROLE_UNUSED, "cache_control");
    if (valid)
        link_prompts(&reader);
    else
        g_clear_pointer(&reader.prompts, attachment_release);
    prompt_sessions_fini(&reader.sessions, &facts->reading);
    json_decref(reader.first_prompt);
    rows_close(rows, &facts->reading);
    return reader.prompts;
}
