#include "coordinator/store/usual_values.h"

#include <math.h>

#include "common/json_fields.h"
#include "coordinator/store/sql.h"

enum {
    SAVE_WAIT_MS = 2000
};

static struct usual_entry read_entry(const json_t *row)
{
    struct usual_entry entry = {
        .rule = field_integer(row, "rule"),
        .usual.value = field_or_nan(row, "value"),
        .usual.runs = field_integer(row, "runs"),
        .usual.days = field_integer(row, "days"),
        .usual.left_out = field_integer(row, "left_out"),
    };
    text_clean(entry.target, sizeof entry.target, field_text(row, "target"));
    text_clean(entry.region, sizeof entry.region, field_text(row, "region"));
    return entry;
}

bool usual_values_read(GArray *entries, sqlite3 *database, int64_t run, struct error *error)
{
    json_t *rows = sql_rows(database, "SELECT * FROM usual_values WHERE run = ?",
                            json_pack("[I]", (json_int_t)run), error);
    if (!rows)
        return false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct usual_entry entry = read_entry(json_array_get(rows, i));
        g_array_append_val(entries, entry);
    }
    json_decref(rows);
    return true;
}

/* False too if, since the run was read, it was pruned or another report saved its values. */
static bool insert_entry(sqlite3 *database, int64_t run, const struct usual_entry *entry,
                         struct error *error)
{
    const struct usual *usual = &entry->usual;
    json_t *value = isnan(usual->value) ? json_null() : json_real(usual->value);
    return sql_run(database,
                   "INSERT OR IGNORE INTO usual_values"
                   " SELECT id, ?2, ?3, ?4, ?5, ?6, ?7, ?8 FROM runs WHERE id = ?1",
                   json_pack("[IIssoIII]", (json_int_t)run, (json_int_t)entry->rule, entry->target,
                             entry->region, value, (json_int_t)usual->runs, (json_int_t)usual->days,
                             (json_int_t)usual->left_out),
                   error) &&
           sqlite3_changes(database) == 1;
}

bool usual_values_save(sqlite3 *database, int64_t run, const GArray *entries)
{
    struct error unused;
    sqlite3_busy_timeout(database, SAVE_WAIT_MS);
    bool saved = sql_run(database, "ROLLBACK", NULL, &unused) &&
                 sql_run(database, "BEGIN IMMEDIATE", NULL, &unused);
    for (guint i = 0; saved && i < entries->len; i++)
        saved =
            insert_entry(database, run, &g_array_index(entries, struct usual_entry, i), &unused);
    return saved && sql_run(database, "COMMIT", NULL, &unused) &&
           sql_run(database, "BEGIN", NULL, &unused);
}

bool usual_values_list_runs(GArray *runs, sqlite3 *database, const char *name, int64_t from_us,
                            int64_t to_us, struct error *error)
{
    json_t *rows =
        sql_rows(database,
                 "SELECT id, started_at_us FROM runs"
                 " WHERE name = ? AND started_at_us >= ? AND started_at_us < ?",
                 json_pack("[sII]", name, (json_int_t)from_us, (json_int_t)to_us), error);
    if (!rows)
        return false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        struct past_run run = {field_integer(row, "id"), field_integer(row, "started_at_us")};
        g_array_append_val(runs, run);
    }
    json_decref(rows);
    return true;
}
