/* coordinator/statistics/request_counts.h: what became of a set of requests, and the totals that
 * follow from that. Every report, SLO and history takes these totals from here. */
#pragma once

#include "common/plan/checks.h"
#include "common/record.h"

/* A zeroed struct is empty. */
struct request_counts {
    int64_t sent;
    int64_t ok;
    int64_t cancelled; /* the user hung up, or the run ended */
    int64_t unsent;    /* were due, and never started */

    int64_t checked; /* of those that are ok */
    int64_t bad;     /* of those that were checked */
    int64_t checked_by_check[CHECK_COUNT];
    int64_t bad_by_check[CHECK_COUNT];
};

/* Counts one request that was sent. */
void request_counts_add(struct request_counts *counts, const struct record *record);

void request_counts_merge(struct request_counts *counts, const struct request_counts *other);

/* Sent, and neither ok nor cancelled. */
int64_t requests_failed(const struct request_counts *counts);

/* Those that somebody waited for, sent or not: all but the cancelled. */
int64_t requests_wanted(const struct request_counts *counts);

/* Wanted, and not ok: they failed or were never sent. */
int64_t requests_missed(const struct request_counts *counts);

/* Of those wanted; NAN if there are none. */
double requests_missed_percent(const struct request_counts *counts);

/* Of those checked; NAN if there are none. */
double requests_bad_percent(const struct request_counts *counts);

/* The checked answers that had not failed an earlier check. */
int64_t requests_due_for_check(const struct request_counts *counts, size_t check);
