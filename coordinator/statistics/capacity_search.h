/* coordinator/statistics/capacity_search.h: the search for the highest rate that meets the SLOs.
 *
 * It doubles or halves until one rate passes and one fails, then closes in between them. No I/O. */
#pragma once

#include <stdbool.h>

/* Start with {.rate = the first to try}. */
struct capacity_search {
    double rate;
    double highest_passed; /* 0 until there is one */
    double lowest_failed;
    int steps;
};

/* Takes the result at search->rate. True if there is a next rate to try. */
bool capacity_search_step(struct capacity_search *search, bool passed);
