#include "coordinator/import/prompt_sessions.h"

#include "common/json_fields.h"
#include "coordinator/import/prompt_draft.h"
#include "coordinator/import/prompt_expect.h"
#include "coordinator/import/prompt_file.h"

struct session {
    uint32_t last_row;
    uint32_t turns;
};

struct session_link {
    uint32_t next_row; /* of its session, or 0 */
    bool is_joined;    /* to an earlier row */
};

static bool has_new_turns(const struct row *row)
{
    const json_t *turn = json_array_get(row_peek_named(row, "turns"), 0);
    if (json_is_object(turn))
        return !json_object_get(turn, "content");
    return row_has_column(row, "textinput") || row_has_column(row, "payloads");
}

const json_t *prompt_sessions_take_id(const struct row *row)
{
    struct row_field *field = row_find(row, "sessionid");
    return field && has_new_turns(row) ? row_take(row, field, ROLE_STRUCTURE) : NULL;
}

static bool sets_another(const json_t *later, const json_t *earlier, const char *key)
{
    return field_is_set(later, key) &&
           !json_equal(json_object_get(later, key), json_object_get(earlier, key));
}

static void append_turns(json_t *earlier, const json_t *later)
{
    json_t *turns = json_object_get(earlier, "turns");
    if (field_is_set(later, "output_tokens")) {
        json_t *lengths = prompt_draft_output_lengths(earlier, json_array_size(turns));
        json_array_extend(lengths, json_object_get(later, "output_tokens"));
    }
    if (field_is_set(later, "expect")) {
        json_t *lists = prompt_expect_lists(earlier, json_array_size(turns));
        json_array_extend(lists, json_object_get(later, "expect"));
    }
    json_array_extend(turns, json_object_get(later, "turns"));
}

static void link_row(struct prompt_sessions *sessions, const struct session *session, uint32_t row)
{
    g_array_set_size(sessions->links, row + 1);
    g_array_index(sessions->links, struct session_link, session->last_row).next_row = row;
    g_array_index(sessions->links, struct session_link, row).is_joined = true;
    sessions->joined_rows++;
}

size_t prompt_sessions_add(struct prompt_sessions *sessions, const json_t *id, const json_t *prompt,
                           size_t row)
{
    if (!id)
        return 0;
    if (!sessions->by_id) {
        sessions->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        sessions->links = g_array_new(false, true, sizeof(struct session_link));
    }
    json_t *key = chat_text_of((json_t *)id);
    const char *name = json_string_value(key);
    struct session *session = g_hash_table_lookup(sessions->by_id, name);
    if (session) {
        link_row(sessions, session, (uint32_t)row);
    } else {
        session = g_new0(struct session, 1);
        g_hash_table_insert(sessions->by_id, g_strdup(name), session);
    }
    json_decref(key);
    size_t earlier_turns = session->turns;
    session->last_row = (uint32_t)row;
    session->turns += (uint32_t)json_array_size(json_object_get(prompt, "turns"));
    return earlier_turns;
}

static struct session_link link_of(const struct prompt_sessions *sessions, size_t row)
{
    if (row >= sessions->links->len)
        return (struct session_link){0};
    return g_array_index(sessions->links, struct session_link, row);
}

static void add_session(struct prompt_sessions *sessions, const struct attachment *rows,
                        size_t first_row, struct attachment *prompts)
{
    json_t *prompt = attachment_prompt(rows, first_row);
    for (size_t row = link_of(sessions, first_row).next_row; row > 0;
         row = link_of(sessions, row).next_row) {
        json_t *later = attachment_prompt(rows, row);
        append_turns(prompt, later);
        sessions->rows_with_other_settings += sets_another(later, prompt, "system") ||
                                              sets_another(later, prompt, "fields") ||
                                              sets_another(later, prompt, OPTIONAL_FIELDS_KEY);
        json_decref(later);
    }
    attachment_add_prompt(prompts, prompt);
    json_decref(prompt);
}

void prompt_sessions_join(struct prompt_sessions *sessions, struct attachment **rows)
{
    g_clear_pointer(&sessions->by_id, g_hash_table_unref);
    if (sessions->joined_rows == 0)
        return;
    struct attachment *prompts = attachment_new(ATTACHMENT_PROMPTS);
    for (size_t row = 0; row < attachment_prompt_count(*rows); row++) {
        struct session_link link = link_of(sessions, row);
        if (link.is_joined)
            continue;
        if (link.next_row > 0)
            add_session(sessions, *rows, row, prompts);
        else
            attachment_copy_prompt(prompts, *rows, row);
    }
    attachment_release(*rows);
    *rows = prompts;
}

void prompt_sessions_fini(struct prompt_sessions *sessions, struct reading *reading)
{
    reading_remark_count(reading, "rows joined to an earlier one by session_id",
                         sessions->joined_rows);
    reading_remark_count(
        reading,
        "of those, sent with the first row's system prompt and request fields and not their own",
        sessions->rows_with_other_settings);
    g_clear_pointer(&sessions->by_id, g_hash_table_unref);
    g_clear_pointer(&sessions->links, g_array_unref);
}
