/* coordinator/report/records_export.h: a run's records, one a line, in the order that they started.
 */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdio.h>

#include "common/error.h"
#include "coordinator/analysis/group.h"

enum export_format {
    EXPORT_JSON_LINES,
    EXPORT_CSV, /* text that a spreadsheet would run as a formula gets a leading apostrophe */
};

/* `run` is from run_rows_find. Only records that were due inside `cut` are written. The caller
 * checks `out` for errors. */
bool export_records(FILE *out, sqlite3 *database, const json_t *run, struct window cut,
                    enum export_format format, struct error *error);
