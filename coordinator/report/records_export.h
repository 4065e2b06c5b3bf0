/* coordinator/report/records_export.h: writes a run's records, one a line, in order of start. */
#pragma once

#include <sqlite3.h>
#include <stdio.h>

#include "common/error.h"
#include "common/record.h"
#include "coordinator/statistics/window.h"
#include "coordinator/store/stored_run.h"

enum export_format {
    EXPORT_JSON_LINES,
    EXPORT_CSV, /* text that a spreadsheet would run as a formula gets a leading apostrophe */
};

/* For a sweep, those of each step, one after another. Only records that were due inside `window`
 * are written. The caller checks `out` for errors. */
bool export_records(FILE *out, sqlite3 *database, const struct stored_run *run,
                    struct window window, enum export_format format, struct error *error);

/* Some records of that run, as a JSON array of what JSON Lines has for each. */
void export_record_array(FILE *out, const struct stored_run *run,
                         const struct record_list *records);
