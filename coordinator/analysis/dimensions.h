/* coordinator/analysis/dimensions.h: the ways that one target's records are sliced, and which
 * slice of each a record falls in. Private to slices.c, which fills the slices. */
#pragma once

#include "coordinator/analysis/slo_periods.h"

enum dimension {
    BY_REGION,
    BY_STAGE,
    BY_PART,
    BY_TURN,
    BY_LENGTH,
    BY_CACHE,
    DIMENSION_COUNT,
};

/* Each one's key in the summary. */
extern const char *const DIMENSION_KEYS[DIMENSION_COUNT];

struct slice {
    char name[NAME_BYTES];
    struct group group;
    size_t *cells; /* that make it up */
    size_t cell_count;
    size_t cell_capacity;

    /* A region's. */
    struct slo_tally *tallies; /* one for each rule */
    int64_t expected_records;
};

/* A slice keeps its position, but moves in memory when another is made. */
struct slice_list {
    struct slice *items;
    size_t count;
    size_t capacity;
    json_t *positions; /* name -> index */
};

struct dimensions {
    struct slice_list lists[DIMENSION_COUNT];
    size_t rule_count;
    bool has_turns;
};

enum {
    NO_SLICE = -1
};

/* The position of a record's slice in each dimension, or NO_SLICE. It always has a region. */
struct placement {
    int32_t positions[DIMENSION_COUNT];
};

void dimensions_init(struct dimensions *dimensions, const struct plan *plan, size_t rule_count);
void dimensions_fini(struct dimensions *dimensions);

/* These two make any slice that is new. */
struct placement dimensions_place(struct dimensions *dimensions, const struct record *record);
struct slice *dimensions_region(struct dimensions *dimensions, const char *name);

/* From 1. NULL if there is no such stage, or the plan has only one. */
struct slice *dimensions_stage(struct dimensions *dimensions, int64_t stage);

/* False if its slices would only repeat the whole. */
bool dimensions_is_worth_showing(const struct dimensions *dimensions, enum dimension dimension);
