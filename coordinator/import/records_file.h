/* coordinator/import/records_file.h: a file that `--records` wrote, as a run in a temporary store,
 * so that every report works on it. The file has no spec, so the run has no SLOs, and its
 * throughput is that of a counted run. */
#pragma once

#include <sqlite3.h>

#include "common/error.h"

/* The store's only run is the file's. Close it with sqlite3_close. */
sqlite3 *records_file_load(const char *path, struct error *error);
