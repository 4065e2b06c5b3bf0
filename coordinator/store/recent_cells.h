/* coordinator/store/recent_cells.h: the targets and regions that `serve` has lately measured for
 * clients, as opposed to schedules. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "common/error.h"

/* The names are borrowed for the call. */
typedef void recent_cell_visitor(void *owner, const char *run_name, const char *target,
                                 const char *region);

/* Visits each once, of the runs that were created since that Unix time: the latest first, and no
 * more than `most`. */
bool recent_cells_visit(sqlite3 *database, int64_t since_us, int64_t most,
                        recent_cell_visitor *visit, void *owner, struct error *error);
