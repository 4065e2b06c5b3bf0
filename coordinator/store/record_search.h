/* coordinator/store/record_search.h: one page of a run's records, filtered and sorted by SQLite.
 *
 * Unknown values come last in either direction, and equal ones in the order that they were stored,
 * so the pages of a run that has ended neither repeat nor skip a record. */
#pragma once

#include <sqlite3.h>

#include "common/error.h"
#include "common/record.h"

/* No text is NULL. An empty one matches every record. */
struct record_query {
    int64_t run;
    int64_t due_from_us;
    int64_t due_to_us; /* excluded */
    const char *region;
    const char *target;
    const char *status;
    bool only_failed; /* as record_failed says */
    bool only_bad;    /* answers that failed a check */

    /* A part of the id, error, status, HTTP status, failed check, agent, backend or conversation's
     * name, in any ASCII case. */
    const char *search;

    const struct record_field *sort;
    bool is_descending;
    int64_t limit;
    int64_t offset;
};

struct record_page {
    struct record_list records;
    int64_t total; /* that match, on all pages */
};

/* Call it inside a read transaction. `page` starts zeroed, and its records are the caller's to free
 * whatever the result. */
bool record_search(sqlite3 *database, const struct record_query *query, struct record_page *page,
                   struct error *error);
