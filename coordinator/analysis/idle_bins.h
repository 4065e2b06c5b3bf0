/* coordinator/analysis/idle_bins.h: sorts requests into bins of idle time. Each of a list of think
 * times gets its own bin, and other times fall into a ladder of round values. It goes by the times
 * alone, since a records file has no spec. */
#pragma once

#include "coordinator/analysis/idle_request.h"

/* Sorts them by idle time, and numbers their bins from 0. The requests of one think time, which
 * started a little late by different amounts, all get that time. Returns the number of bins. */
size_t idle_bins_assign(struct idle_requests requests);

/* To a precision at which a late start does not show. */
int64_t idle_rounded_down_us(int64_t idle_us);
int64_t idle_rounded_up_us(int64_t idle_us);
