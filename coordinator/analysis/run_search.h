/* coordinator/analysis/run_search.h: one page of the runs that pass a filter, with the statuses and
 * TTFTs that listed_status.h can give them. */
#pragma once

#include "coordinator/store/runs.h"

enum {
    NO_PAGE = -1
};

struct run_page {
    GPtrArray *runs;     /* as in runs.h; oldest first */
    int64_t next_before; /* the `before_id` of the next, older page, or NO_PAGE */
    int64_t next_after;  /* the `after_id` of the next, newer page, or NO_PAGE */
    int64_t unjudged;    /* runs that are left out because their status is not known yet */
};

/* The first `limit` of them in that order. The filter may have a bound only on the side where the
 * order begins. Call run_page_fini whether or not it succeeds. */
bool run_search(struct run_page *page, sqlite3 *database, const char *store_path,
                const struct run_filter *filter, enum list_order order, int64_t limit,
                struct error *error);

/* All that are waiting or running. */
bool run_search_live(struct run_page *page, sqlite3 *database, struct error *error);

void run_page_fini(struct run_page *page); /* accepts a zeroed struct */
