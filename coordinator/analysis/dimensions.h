/* coordinator/analysis/dimensions.h: the slices of one target's records, and which slice a record
 * falls into in each dimension. A slice is a group, such as one region, that slices.c is still
 * adding records to. */
#pragma once

#include "coordinator/analysis/slo_tracker.h"

/* The record's columns that it reads; NULL-terminated. */
extern const char *const DIMENSION_COLUMNS[];

struct slice {
    char name[NAME_BYTES];
    struct group group;
    size_t *cells; /* the indexes of the cells that it consists of; see slices.c */
    size_t cell_count;
    size_t cell_capacity;

    /* For a region only. */
    struct slo_tracker *slo_trackers; /* one for each rule */
    int64_t expected_records;
    int32_t first_backend; /* its position, or NO_SLICE */
};

/* A slice keeps its position, but may move in memory when another is added. */
struct slice_list {
    struct slice *items;
    size_t count;
    size_t capacity;
    GHashTable *positions; /* by name */
    size_t last_named;     /* the position that was last looked up, which is mostly the next too */
};

struct dimensions {
    struct slice_list lists[DIMENSION_COUNT];
    const struct slo_rules *rules;
    bool has_turns;
    size_t backend_count;          /* without the groups that belong to no one backend */
    bool backends_are_informative; /* they are more than one address for each region */
};

enum {
    NO_SLICE = -1
};

/* The position of a record's slice in each dimension, or NO_SLICE. It always has a region, and a
 * group of backends. */
struct placement {
    int32_t positions[DIMENSION_COUNT];
};

/* The rules must outlive it. */
void dimensions_init(struct dimensions *dimensions, const struct plan *plan,
                     const struct slo_rules *rules);
void dimensions_fini(struct dimensions *dimensions);

/* These two add any slice that is new. */
struct placement dimensions_place(struct dimensions *dimensions, const struct record *record);
struct slice *dimensions_region(struct dimensions *dimensions, const char *name);

/* Stages count from 1. NULL if there is no such stage, or the plan has only one. */
struct slice *dimensions_stage(struct dimensions *dimensions, int64_t stage);

/* False if its slices would only repeat the whole. */
bool dimensions_is_worth_showing(const struct dimensions *dimensions, enum dimension dimension);
