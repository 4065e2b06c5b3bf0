/* coordinator/analysis/history_skips.h: puts a schedule's skipped slots into a history's cells.
 *
 * A slot has no target or region. It counts in the rows of the schedule's run before it, so a
 * region that was dropped from the schedule gets no more. */
#pragma once

#include <sqlite3.h>

#include "coordinator/analysis/history_grid.h"

/* The slots that were skipped for one reason. */
struct skip_total {
    const char *reason; /* for people */
    int64_t count;
    double first_at; /* Unix seconds */
    double last_at;
};

struct history_skips {
    struct grid *grid;
    GArray *slots; /* of struct skipped_slots */
    guint next;
    GStringChunk *reasons;
    GHashTable *totals; /* by reason */
};

/* Call history_skips_fini whether or not it succeeds. */
bool history_skips_read(struct history_skips *skips, struct grid *grid, sqlite3 *database,
                        struct error *error);
void history_skips_fini(struct history_skips *skips);

/* Counts in these rows, which may be none, the slots before that moment that are not yet counted.
 */
void history_skips_place(struct history_skips *skips, const GPtrArray *rows, int64_t before_us);

/* Of those counted, the most frequent first. The rarest are given as one. */
struct skip_total *history_skips_totals(const struct history_skips *skips, size_t *count,
                                        struct arena *arena);
