/* coordinator/analysis/history_rows.h: turns a history's grid into rows of figures. No I/O. */
#pragma once

#include "coordinator/analysis/history_grid.h"

struct history_row {
    struct row_key key;
    struct cell_summary all;
    struct cell_summary *cells; /* one for each column */
    size_t cell_count;
    struct row_failure last_failure;
};

struct history_table {
    const char **columns; /* their labels */
    size_t column_count;
    struct history_row *rows; /* sorted by key; a row with no cell is left out */
    size_t row_count;
};

/* `notes` holds struct note. The arena owns the result. */
struct history_table history_rows_make(struct grid *grid, const GPtrArray *notes,
                                       struct arena *arena);
