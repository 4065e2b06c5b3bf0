#include "coordinator/store/records.h"

#include <assert.h>
#include <glib.h>
#include <string.h>

#include "coordinator/store/prefetch.h"
#include "coordinator/store/sql.h"

#define OF_THE_RUN " FROM records WHERE run = ?1"

enum {
    MAX_FIELDS = 64
};

struct selection {
    const struct record_field *fields[MAX_FIELDS];
    size_t count;
};

static const struct column_set ALL_COLUMNS = {UINT64_MAX};

static uint64_t bit_of_column(const char *column)
{
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        if (text_equals(RECORD_FIELDS[i].column, column))
            return UINT64_C(1) << i;
    }
    return 0;
}

void column_set_add(struct column_set *set, const char *const *columns)
{
    for (; *columns; columns++) {
        uint64_t bit = bit_of_column(*columns);
        if (bit == 0)
            g_error("records have no column '%s'", *columns);
        set->bits |= bit;
    }
}

static struct selection select_fields(struct column_set columns)
{
    struct selection selection = {0};
    assert(RECORD_FIELD_COUNT <= MAX_FIELDS);
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        if (columns.bits & (UINT64_C(1) << i))
            selection.fields[selection.count++] = &RECORD_FIELDS[i];
    }
    return selection;
}

/* `start`, the columns, and `end`. */
static struct buffer write_sql(const char *start, const struct selection *selection,
                               const char *end)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, start);
    for (size_t i = 0; i < selection->count; i++) {
        buffer_append_text(&sql, i ? ", " : "");
        buffer_append_text(&sql, selection->fields[i]->column);
    }
    buffer_append_text(&sql, end);
    return sql;
}

/* The run is parameter 1. */
static sqlite3_stmt *prepare(sqlite3 *database, int64_t run, const char *start,
                             const struct selection *selection, const char *end)
{
    struct buffer sql = write_sql(start, selection, end);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, sql.data, -1, &statement, NULL) == SQLITE_OK)
        sqlite3_bind_int64(statement, 1, run);
    buffer_fini(&sql);
    return statement;
}

static void bind_field(sqlite3_stmt *insert, int position, const struct record *record,
                       const struct record_field *field)
{
    bool is_number = field->kind != FIELD_TEXT && field->kind != FIELD_HISTOGRAM;
    if (field->kind == FIELD_HISTOGRAM && record->gaps.length > 0)
        sqlite3_bind_blob(insert, position, record->gaps.data, (int)record->gaps.length,
                          SQLITE_STATIC);
    else if (field->kind == FIELD_TEXT && record_text(record, field)[0])
        sqlite3_bind_text(insert, position, record_text(record, field), -1, SQLITE_STATIC);
    else if (is_number && record_number(record, field) != UNKNOWN)
        sqlite3_bind_int64(insert, position, record_number(record, field));
    else
        sqlite3_bind_null(insert, position);
}

static sqlite3_stmt *borrow_insert(sqlite3 *database, struct error *error)
{
    struct buffer values = {0};
    buffer_append_text(&values, ") VALUES (?");
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++)
        buffer_append_text(&values, ", ?");
    buffer_append_text(&values, ")");
    struct selection all = select_fields(ALL_COLUMNS);
    struct buffer sql = write_sql("INSERT INTO records (run, ", &all, values.data);
    sqlite3_stmt *insert = sql_borrow_cached(database, sql.data, error);
    buffer_fini(&sql);
    buffer_fini(&values);
    return insert;
}

bool records_insert(sqlite3 *database, int64_t run, const struct record_list *records,
                    struct error *error)
{
    if (records->count == 0)
        return true;
    sqlite3_stmt *insert = borrow_insert(database, error);
    if (!insert)
        return false;
    sqlite3_bind_int64(insert, 1, run);
    bool stored = true;
    for (size_t i = 0; stored && i < records->count; i++) {
        sqlite3_reset(insert);
        for (size_t column = 0; column < RECORD_FIELD_COUNT; column++)
            bind_field(insert, (int)column + 2, &records->items[i], &RECORD_FIELDS[column]);
        stored = sqlite3_step(insert) == SQLITE_DONE;
    }
    if (!stored)
        sql_fail(database, error);
    sql_return_cached(insert);
    return stored;
}

/* Most rows repeat the text of an earlier one, which is then in place and clean already. */
static void read_text(sqlite3_value *value, struct record *record, const struct record_field *field)
{
    const char *text = (const char *)sqlite3_value_text(value);
    char *place = (char *)record + field->offset;
    if (!text)
        place[0] = '\0';
    else if (strcmp(place, text) != 0)
        record_set_text(record, field, text);
}

static void read_number(sqlite3_value *value, struct record *record,
                        const struct record_field *field)
{
    int64_t number = sqlite3_value_int64(value);
    if (number == 0 && sqlite3_value_type(value) == SQLITE_NULL)
        number = UNKNOWN;
    memcpy((char *)record + field->offset, &number, sizeof number);
}

static void read_histogram(sqlite3_value *value, struct record *record)
{
    const void *bytes = sqlite3_value_blob(value);
    buffer_clear(&record->gaps);
    buffer_append(&record->gaps, bytes, (size_t)sqlite3_value_bytes(value));
}

static inline void read_field(sqlite3_value *value, struct record *record,
                              const struct record_field *field)
{
    if (field->kind == FIELD_TEXT)
        read_text(value, record, field);
    else if (field->kind == FIELD_HISTOGRAM)
        read_histogram(value, record);
    else
        read_number(value, record, field);
}

/* A column's value may be read directly, since no other thread has the connection meanwhile. */
static void read_fields(sqlite3_stmt *select, const struct selection *selection,
                        struct record *record)
{
    for (size_t column = 0; column < selection->count; column++)
        read_field(sqlite3_column_value(select, (int)column), record, selection->fields[column]);
}

/* It has one of the two visitors. */
struct cursor {
    sqlite3_stmt *select;
    struct selection selection;
    enum record_order order;
    struct numbered_record *item; /* that is being read */
    int result;
    record_visitor *visit;
    numbered_record_visitor *visit_numbered;
    void *owner;
};

struct numbered_record {
    struct record record;
    int64_t row;
};

static void init_item(void *argument)
{
    struct numbered_record *item = argument;
    record_init(&item->record);
}

static void fini_item(void *argument)
{
    struct numbered_record *item = argument;
    record_fini(&item->record);
}

static void visit_item(void *owner, void *argument)
{
    const struct cursor *cursor = owner;
    const struct numbered_record *item = argument;
    if (cursor->visit_numbered)
        cursor->visit_numbered(cursor->owner, &item->record, item->row);
    else
        cursor->visit(cursor->owner, &item->record);
}

static const char CURSOR_POINTER[] = "record cursor";

/* read_record(COLUMNS..., rowid, CURSOR). A function gets all of a row's values at once, which
 * takes far less time than asking the statement for each. */
static void read_record(sqlite3_context *context, int count, sqlite3_value **values)
{
    const struct cursor *cursor =
        count > 0 ? sqlite3_value_pointer(values[count - 1], CURSOR_POINTER) : NULL;
    if (!cursor) {
        sqlite3_result_error(context, "read_record needs a cursor", -1);
        return;
    }
    const struct selection *selection = &cursor->selection;
    for (size_t i = 0; i < selection->count; i++)
        read_field(values[i], &cursor->item->record, selection->fields[i]);
    cursor->item->row = sqlite3_value_int64(values[selection->count]);
}

bool records_add_functions(sqlite3 *database, struct error *error)
{
    return sqlite3_create_function(database, "read_record", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                   NULL, read_record, NULL, NULL) == SQLITE_OK ||
           sql_fail(database, error);
}

static bool read_item(void *owner, void *item)
{
    struct cursor *cursor = owner;
    cursor->item = item;
    cursor->result = sqlite3_step(cursor->select);
    if (cursor->result == SQLITE_ROW && cursor->order == RECORDS_BY_START)
        read_fields(cursor->select, &cursor->selection, &cursor->item->record);
    return cursor->result == SQLITE_ROW;
}

/* SQLite then parses a row's header in one go, and not a further piece for each column. */
static void put_last_field_first(struct selection *selection)
{
    const struct record_field *first = selection->fields[0];
    selection->fields[0] = selection->fields[selection->count - 1];
    selection->fields[selection->count - 1] = first;
}

/* SQLite would call read_record before it sorts, so sorted rows are read column by column. */
static sqlite3_stmt *prepare_cursor(sqlite3 *database, int64_t run, struct cursor *cursor)
{
    put_last_field_first(&cursor->selection);
    if (cursor->order == RECORDS_BY_START)
        return prepare(database, run, "SELECT ", &cursor->selection,
                       OF_THE_RUN " ORDER BY start_us, rowid");
    sqlite3_stmt *select = prepare(database, run, "SELECT read_record(", &cursor->selection,
                                   ", rowid, ?2)" OF_THE_RUN);
    if (select)
        sqlite3_bind_pointer(select, 2, cursor, CURSOR_POINTER, NULL);
    return select;
}

static bool visit_rows(sqlite3 *database, int64_t run, struct cursor *cursor, struct error *error)
{
    static const struct prefetch_steps steps = {sizeof(struct numbered_record), init_item,
                                                fini_item, read_item, visit_item};
    cursor->select = prepare_cursor(database, run, cursor);
    if (cursor->select)
        prefetch_run(&steps, cursor);
    bool whole = cursor->result == SQLITE_DONE || sql_fail(database, error);
    sqlite3_finalize(cursor->select);
    return whole;
}

bool records_visit(sqlite3 *database, int64_t run, enum record_order order, record_visitor *visit,
                   void *owner, struct error *error)
{
    struct cursor cursor = {
        .selection = select_fields(ALL_COLUMNS), .order = order, .visit = visit, .owner = owner};
    return visit_rows(database, run, &cursor, error);
}

bool records_visit_columns(sqlite3 *database, int64_t run, struct column_set columns,
                           record_visitor *visit, void *owner, struct error *error)
{
    struct cursor cursor = {.selection = select_fields(columns), .visit = visit, .owner = owner};
    return visit_rows(database, run, &cursor, error);
}

bool records_visit_numbered(sqlite3 *database, int64_t run, struct column_set columns,
                            numbered_record_visitor *visit, void *owner, struct error *error)
{
    struct cursor cursor = {
        .selection = select_fields(columns), .visit_numbered = visit, .owner = owner};
    return visit_rows(database, run, &cursor, error);
}

static struct selection select_all_but_histogram(void)
{
    return select_fields((struct column_set){~bit_of_column("gaps")});
}

/* Frees the statement. */
static bool collect_rows(sqlite3_stmt *select, const struct selection *selection,
                         struct record_list *found, struct error *error)
{
    while (sqlite3_step(select) == SQLITE_ROW) {
        struct record record;
        record_init(&record);
        read_fields(select, selection, &record);
        record_list_add(found, &record);
    }
    return sql_finish(select, error);
}

static bool read_row(sqlite3 *database, int64_t run, int64_t row, struct selection selection,
                     struct record_list *found, struct error *error)
{
    sqlite3_stmt *select =
        prepare(database, run, "SELECT ", &selection, OF_THE_RUN " AND rowid = ?");
    if (!select)
        return sql_fail(database, error);
    sqlite3_bind_int64(select, 2, row);
    return collect_rows(select, &selection, found, error);
}

bool records_read_whole_row(sqlite3 *database, int64_t run, int64_t row, struct record_list *found,
                            struct error *error)
{
    return read_row(database, run, row, select_fields(ALL_COLUMNS), found, error);
}

bool records_read_row(sqlite3 *database, int64_t run, int64_t row, struct record_list *found,
                      struct error *error)
{
    return read_row(database, run, row, select_all_but_histogram(), found, error);
}

bool records_find(sqlite3 *database, int64_t run, const char *request_id, size_t limit,
                  struct record_list *found, struct error *error)
{
    struct selection selection = select_all_but_histogram();
    sqlite3_stmt *select = prepare(database, run, "SELECT ", &selection,
                                   OF_THE_RUN " AND request_id = ? ORDER BY rowid LIMIT ?");
    if (!select)
        return sql_fail(database, error);
    sqlite3_bind_text(select, 2, request_id, -1, SQLITE_STATIC);
    sqlite3_bind_int64(select, 3, (int64_t)limit);
    return collect_rows(select, &selection, found, error);
}

bool records_run_named_by(sqlite3 *database, const char *request_id, int64_t *run,
                          struct error *error)
{
    *run = 0;
    if (!request_id_names_run(request_id))
        return true;
    /* Keys are hexadecimal. */
    GArray *runs = sql_integers(database, "SELECT id FROM runs WHERE key BETWEEN ?1 AND ?1 || 'g'",
                                json_pack("[s#]", request_id, REQUEST_ID_RUN_BYTES), error);
    if (!runs)
        return false;
    if (runs->len > 0)
        *run = g_array_index(runs, int64_t, 0);
    g_array_unref(runs);
    return true;
}
