#include "coordinator/store/run_filter.h"

#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

/* Both are NULL for a run with no agents of its own, as a sweep is. */
#define HAS_SUCCESS "(SELECT max(succeeded > 0) FROM run_agents WHERE run = runs.id)"
#define ALL_AGENTS_DONE                                                                            \
    "(SELECT min(state = 'done' AND recorded >= started) FROM run_agents WHERE run = runs.id)"

/* Every run in a state meets its condition, and few others do. */
static const char *const STATE_CONDITIONS[] = {
    [RUN_WAITING] = "ended_at_us IS NULL",
    [RUN_RUNNING] = "ended_at_us IS NULL",
    [RUN_COMPLETE] = HAS_SUCCESS " IS NOT 0",
    [RUN_INCOMPLETE] = ALL_AGENTS_DONE " IS NOT 1 AND " HAS_SUCCESS " IS NOT 0",
    [RUN_FAILED] = HAS_SUCCESS " IS NOT 1",
};

static bool wants_state(const struct run_filter *filter, size_t state)
{
    return (filter->states & (1U << state)) != 0;
}

bool run_filter_passes(const struct run_filter *filter, const struct stored_run *run)
{
    if ((!filter->statuses && !filter->states) || wants_state(filter, run->state))
        return true;
    return filter->statuses && run->status &&
           g_ptr_array_find_with_equal_func(filter->statuses, run->status, g_str_equal, NULL);
}

/* holds_text(TEXT, PART), for a part that has been through g_utf8_casefold. */
static void holds_text(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    const char *part = (const char *)sqlite3_value_text(arguments[1]);
    if (!text || !part)
        return;
    bool needs_unicode = !g_str_is_ascii(text) && g_utf8_validate(text, -1, NULL);
    char *folded = needs_unicode ? g_utf8_casefold(text, -1) : g_ascii_strdown(text, -1);
    sqlite3_result_int(call, strstr(folded, part) != NULL);
    g_free(folded);
}

/* overlaps_times(FROM_US, TO_US), with the filter's `times` as its user data. */
static void overlaps_times(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    int64_t from_us = sqlite3_value_int64(arguments[0]);
    int64_t to_us = greatest(sqlite3_value_int64(arguments[1]), from_us + 1);
    sqlite3_result_int(call, time_filter_overlaps(sqlite3_user_data(call), from_us, to_us));
}

bool run_filter_add_functions(const struct run_filter *filter, sqlite3 *database,
                              struct error *error)
{
    const int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    int result =
        sqlite3_create_function(database, "holds_text", 2, flags, NULL, holds_text, NULL, NULL);
    if (result == SQLITE_OK && filter->times)
        result = sqlite3_create_function(database, "overlaps_times", 2, flags,
                                         (void *)filter->times, overlaps_times, NULL, NULL);
    return result == SQLITE_OK || sql_fail(database, error);
}

static void append_times(const struct time_filter *times, struct buffer *sql, json_t *parameters)
{
    buffer_append_text(sql, " AND overlaps_times(coalesce(started_at_us, created_at_us),"
                            " coalesce(ended_at_us, ?))");
    json_array_append_new(parameters, json_integer(times->now_us));
}

static void append_search(const char *search, struct buffer *sql, json_t *parameters)
{
    gint64 id = 0;
    bool has_number_sign = search[0] == '#';
    bool is_number =
        g_ascii_string_to_signed(search + has_number_sign, 10, 1, INT64_MAX, &id, NULL);
    buffer_append_text(sql, " AND (0");
    if (is_number) {
        buffer_append_text(sql, " OR id IN (?, (SELECT sweep.id FROM runs step"
                                " JOIN runs sweep ON sweep.key = step.parent WHERE step.id = ?))");
        json_array_append_new(parameters, json_integer(id));
        json_array_append_new(parameters, json_integer(id));
    }
    if (!is_number || !has_number_sign) {
        char *folded = g_utf8_casefold(search, -1);
        buffer_append_text(sql,
                           " OR holds_text((SELECT text FROM run_texts WHERE run = runs.id), ?)");
        json_array_append_new(parameters, json_string(folded));
        g_free(folded);
    }
    buffer_append_text(sql, ")");
}

/* A shell negates a set with [!...], and GLOB with [^...]. */
static void append_name(const char *name, struct buffer *sql, json_t *parameters)
{
    buffer_append_text(sql, " AND iif(EXISTS (SELECT 1 FROM runs named WHERE named.name = ?),"
                            " name = ?, name GLOB replace(?, '[!', '[^'))");
    for (int use = 0; use < 3; use++)
        json_array_append_new(parameters, json_string(name));
}

static void append_label(const struct label_filter *label, struct buffer *sql, json_t *parameters)
{
    buffer_append_text(sql, " AND EXISTS (SELECT 1 FROM run_labels label WHERE run = runs.id"
                            " AND label.name = ? AND value = coalesce(?, value))");
    json_array_append_new(parameters, json_stringn(label->name.data, label->name.length));
    json_array_append_new(parameters, label->value ? json_string(label->value) : json_null());
}

static void append_statuses_and_states(const struct run_filter *filter, struct buffer *sql,
                                       json_t *parameters)
{
    buffer_append_text(sql, " AND (0");
    if (filter->statuses && !filter->omits_unjudged)
        buffer_append_text(sql, " OR status IS NULL");
    for (guint i = 0; filter->statuses && i < filter->statuses->len; i++) {
        buffer_append_text(sql, " OR status = ?");
        json_array_append_new(parameters, json_string(filter->statuses->pdata[i]));
    }
    for (size_t state = 0; state < ARRAY_LENGTH(STATE_CONDITIONS); state++) {
        if (wants_state(filter, state))
            buffer_format(sql, " OR (%s)", STATE_CONDITIONS[state]);
    }
    buffer_append_text(sql, ")");
}

/* All but the status and the state. */
static void append_from_and_where(const struct run_filter *filter, struct buffer *sql,
                                  json_t *parameters)
{
    buffer_append_text(sql, " FROM runs INDEXED BY runs_to_list WHERE id > ? AND id < ?");
    json_array_append_new(parameters, json_integer(filter->after_id));
    json_array_append_new(parameters,
                          json_integer(filter->before_id ? filter->before_id : INT64_MAX));
    if (filter->ids) {
        buffer_append_text(sql, " AND id IN (SELECT value FROM json_each(?))");
        json_array_append(parameters, filter->ids);
    }
    if (filter->omits_steps)
        buffer_append_text(sql, " AND parent IS NULL");
    if (filter->name)
        append_name(filter->name, sql, parameters);
    if (filter->times)
        append_times(filter->times, sql, parameters);
    if (filter->search)
        append_search(filter->search, sql, parameters);
    for (size_t i = 0; i < filter->label_count; i++)
        append_label(&filter->labels[i], sql, parameters);
}

void run_filter_append_select(const struct run_filter *filter, struct buffer *sql,
                              json_t *parameters)
{
    buffer_append_text(sql, "SELECT id");
    append_from_and_where(filter, sql, parameters);
    if (filter->statuses || filter->states)
        append_statuses_and_states(filter, sql, parameters);
}

bool run_filter_count_unjudged(const struct run_filter *filter, sqlite3 *database, int64_t *count,
                               struct error *error)
{
    if (!run_filter_add_functions(filter, database, error))
        return false;
    struct buffer sql = {0};
    json_t *parameters = json_array();
    buffer_append_text(&sql, "SELECT count(*) AS count");
    append_from_and_where(filter, &sql, parameters);
    buffer_append_text(&sql, " AND status IS NULL AND ended_at_us IS NOT NULL");
    json_t *rows = sql_rows(database, sql.data, parameters, error);
    buffer_fini(&sql);
    if (!rows)
        return false;
    *count = field_integer(json_array_get(rows, 0), "count");
    json_decref(rows);
    return true;
}
