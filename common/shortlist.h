/* common/shortlist.h: chooses the few requests of one target that a report lists one by one.
 *
 * The choice of the slowest does not depend on the order of the offers, and whatever is chosen from
 * all of a run's records is also chosen from any part that holds it. So an agent that captures its
 * own shortlist captures its part of the report's. No I/O, and no allocation. */
#pragma once

#include "common/record.h"

enum {
    SHORTLIST_BY_TTFT = 5,
    SHORTLIST_CAUSES = 20, /* later causes get no place */
    SHORTLIST_PER_CAUSE = 3,
};

struct ranked_request {
    int64_t score; /* the higher, the better its claim to a place */
    int64_t start_us;
    int64_t due_us;
    int64_t ticket; /* the number by which the caller knows the request */
};

/* The highest score comes first, and of equal ones the earliest. */
struct ranking {
    struct ranked_request places[SHORTLIST_BY_TTFT];
    size_t count;
};

enum slowness {
    SLOW_TO_FIRST_TOKEN,
    SLOW_END_TO_END,
    SLOW_BETWEEN_TOKENS,
    SLOWNESS_COUNT,
};

struct failures_of_cause {
    char status[sizeof((struct record *)NULL)->status];
    int64_t http_status; /* UNKNOWN unless the status is "http" */
    struct ranking earliest;
};

/* Start with {.is_open_loop = ...}. */
struct shortlist {
    bool is_open_loop;
    struct ranking slowest[SLOWNESS_COUNT]; /* of the successful requests */
    struct ranking earliest_bad;            /* of those, the ones that failed a check */
    struct failures_of_cause causes[SHORTLIST_CAUSES];
    size_t cause_count;
};

/* The record's columns that shortlist_offer reads; NULL-terminated. */
extern const char *const SHORTLIST_COLUMNS[];

/* True if the request gets a place, which another may have lost. The warm-up gets none. */
bool shortlist_offer(struct shortlist *list, const struct record *record, int64_t ticket);

bool shortlist_has(const struct shortlist *list, int64_t ticket);
