/* coordinator/api/run_query.h: what the parameters of GET /runs ask for. */
#pragma once

#include "coordinator/store/runs.h"

/* It points into itself, so it must not be copied. */
struct run_query {
    bool wants_live; /* all runs that are waiting or running, whatever the rest says */
    struct run_filter filter;
    enum list_order order;

    /* What the filter borrows. */
    struct time_filter times;
    char *search;
};

/* `parameters` must outlive it. An empty text is as good as none. Call run_query_fini whether or
 * not it succeeds. */
bool run_query_init(struct run_query *query, const json_t *parameters, int64_t now_us,
                    struct error *error);
void run_query_fini(struct run_query *query); /* accepts a zeroed struct */
