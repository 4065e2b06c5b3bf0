/* coordinator/store/history_names.h: the names that have a history.
 *
 * Those are the names of runs that measured a request, sweeps aside, and of schedules that have had
 * a slot, since a schedule's failures and skips are results too. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "common/error.h"

struct history_name {
    char *name;
    bool is_scheduled;
    int64_t last_us; /* Unix time of its last such run or slot */
};

struct history_name_filter {
    const char *name;   /* the whole name, or empty for any */
    const char *search; /* a part of it, in either ASCII case */
    int64_t limit;
};

/* Of struct history_name; NULL on failure. Those that measured something come first, among them
 * the schedules first, and then the latest. Free it with g_ptr_array_unref. */
GPtrArray *history_names_read(sqlite3 *database, struct history_name_filter filter,
                              struct error *error);
