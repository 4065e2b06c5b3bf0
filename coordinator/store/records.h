/* coordinator/store/records.h: records into and out of the store, by the table of fields. */
#pragma once

#include <sqlite3.h>

#include "common/error.h"
#include "common/record.h"

/* The record is borrowed for the call. */
typedef void record_visitor(void *owner, const struct record *record);

/* record_end_us, for a row of `records`. */
#define RECORD_END_SQL "start_us + max(coalesce(e2e_us, 0), coalesce(failed_after_us, 0))"

/* Readies a new connection for the visits below. */
bool records_add_functions(sqlite3 *database, struct error *error);

bool records_insert(sqlite3 *database, int64_t run, const struct record_list *records,
                    struct error *error);

enum record_order {
    RECORDS_IN_ANY_ORDER,
    RECORDS_BY_START,
};

/* The visitor must not use the database. */
bool records_visit(sqlite3 *database, int64_t run, enum record_order order, record_visitor *visit,
                   void *owner, struct error *error);

/* Some of a record's columns. A zeroed struct is empty. */
struct column_set {
    uint64_t bits; /* one for each entry of RECORD_FIELDS */
};

/* `columns` is NULL-terminated. Each must be the name of a column. */
void column_set_add(struct column_set *set, const char *const *columns);

/* Faster, and in any order: only `columns` are read, and the other fields are unknown. */
bool records_visit_columns(sqlite3 *database, int64_t run, struct column_set columns,
                           record_visitor *visit, void *owner, struct error *error);

/* `row` names the record for records_read_row, within one read transaction. */
typedef void numbered_record_visitor(void *owner, const struct record *record, int64_t row);

/* As records_visit_columns. */
bool records_visit_numbered(sqlite3 *database, int64_t run, struct column_set columns,
                            numbered_record_visitor *visit, void *owner, struct error *error);

/* Adds that record to the list. */
bool records_read_whole_row(sqlite3 *database, int64_t run, int64_t row, struct record_list *found,
                            struct error *error);

/* These two add records without their histograms. */
bool records_read_row(sqlite3 *database, int64_t run, int64_t row, struct record_list *found,
                      struct error *error);
bool records_find(sqlite3 *database, int64_t run, const char *request_id, size_t limit,
                  struct record_list *found, struct error *error);

/* Sets *run to the run that a request's id names, or to 0 if the store has no such run. */
bool records_run_named_by(sqlite3 *database, const char *request_id, int64_t *run,
                          struct error *error);
