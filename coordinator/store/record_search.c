#include "coordinator/store/record_search.h"

#include "common/memory.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"

static const char *const SEARCHED_COLUMNS[] = {
    "request_id",   "error", "status",  "http_status",
    "failed_check", "agent", "backend", "conversation_name",
};

/* The end of a statement, from its FROM on. */
struct conditions {
    struct buffer sql;
    json_t *parameters;
};

static void require_text(struct conditions *conditions, const char *column, const char *text)
{
    if (!text[0])
        return;
    buffer_format(&conditions->sql, " AND %s = ?", column);
    json_array_append_new(conditions->parameters, json_string_nocheck(text));
}

static void require_part(struct conditions *conditions, const char *part)
{
    if (!part[0])
        return;
    struct buffer pattern = {0};
    buffer_append_text(&pattern, part);
    text_replace(&pattern, "\\", "\\\\");
    text_replace(&pattern, "%", "\\%");
    text_replace(&pattern, "_", "\\_");
    for (size_t i = 0; i < ARRAY_LENGTH(SEARCHED_COLUMNS); i++) {
        buffer_format(&conditions->sql, "%s%s LIKE ? ESCAPE '\\'", i ? " OR " : " AND (",
                      SEARCHED_COLUMNS[i]);
        json_array_append_new(conditions->parameters, json_pack("s++", "%", pattern.data, "%"));
    }
    buffer_append_text(&conditions->sql, ")");
    buffer_fini(&pattern);
}

static struct conditions conditions_of(const struct record_query *query)
{
    struct conditions conditions = {
        .parameters = json_pack("[III]", (json_int_t)query->run, (json_int_t)query->due_from_us,
                                (json_int_t)query->due_to_us),
    };
    buffer_append_text(&conditions.sql,
                       "FROM records WHERE run = ? AND due_us >= ? AND due_us < ?");
    require_text(&conditions, "region", query->region);
    require_text(&conditions, "target", query->target);
    require_text(&conditions, "status", query->status);
    if (query->only_failed)
        buffer_append_text(&conditions.sql, " AND coalesce(status, '') NOT IN ('ok', 'cancelled')");
    if (query->only_bad)
        buffer_append_text(&conditions.sql, " AND failed_check IS NOT NULL");
    require_part(&conditions, query->search);
    return conditions;
}

static bool count_matches(sqlite3 *database, const struct conditions *conditions, int64_t *total,
                          struct error *error)
{
    struct buffer sql = {0};
    buffer_format(&sql, "SELECT count(*) %s", conditions->sql.data);
    GArray *counts = sql_integers(database, sql.data, json_incref(conditions->parameters), error);
    buffer_fini(&sql);
    if (!counts)
        return false;
    *total = g_array_index(counts, int64_t, 0);
    g_array_unref(counts);
    return true;
}

/* Only the rows' numbers go through the sort, which keeps it small however far the page is. */
static bool read_page(sqlite3 *database, const struct record_query *query,
                      const struct conditions *conditions, struct record_list *found,
                      struct error *error)
{
    struct buffer sql = {0};
    buffer_format(&sql, "SELECT rowid %s ORDER BY %s %s NULLS LAST, rowid LIMIT %lld OFFSET %lld",
                  conditions->sql.data, query->sort->column, query->is_descending ? "DESC" : "ASC",
                  (long long)query->limit, (long long)query->offset);
    GArray *rows = sql_integers(database, sql.data, json_incref(conditions->parameters), error);
    buffer_fini(&sql);
    if (!rows)
        return false;
    bool read = true;
    for (guint i = 0; read && i < rows->len; i++)
        read = records_read_whole_row(database, query->run, g_array_index(rows, int64_t, i), found,
                                      error);
    g_array_unref(rows);
    return read;
}

bool record_search(sqlite3 *database, const struct record_query *query, struct record_page *page,
                   struct error *error)
{
    struct conditions conditions = conditions_of(query);
    bool read = count_matches(database, &conditions, &page->total, error);
    if (read && query->offset < page->total)
        read = read_page(database, query, &conditions, &page->records, error);
    buffer_fini(&conditions.sql);
    json_decref(conditions.parameters);
    return read;
}
