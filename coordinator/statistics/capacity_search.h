/* coordinator/statistics/capacity_search.h: the search for the highest load that meets the SLOs.
 *
 * It doubles or halves until one level passes and one fails, then closes in between them. No I/O.
 */
#pragma once

#include <stdbool.h>

/* Start with {.level = the first to try}. A level is a rate or a concurrency. */
struct capacity_search {
    double level;
    double highest_passed; /* 0 until there is one */
    double lowest_failed;
    int steps;
};

/* Each takes the result at search->level. True if there is a next level to try. A concurrency is a
 * whole number. */
bool capacity_search_step_rate(struct capacity_search *search, bool passed);
bool capacity_search_step_concurrency(struct capacity_search *search, bool passed);
