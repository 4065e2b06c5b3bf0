/* coordinator/report/snapshot.h: a stored run, written in one of the formats of `report`. */
#pragma once

#include <jansson.h>
#include <sqlite3.h>
#include <stdio.h>

#include "common/error.h"
#include "coordinator/statistics/group.h"

void outputs_print_json(FILE *out, const json_t *value);

enum output_format {
    OUTPUT_TABLE,
    OUTPUT_JSON,
    OUTPUT_JSON_LINES,
    OUTPUT_CSV,
    OUTPUT_HTML,
    OUTPUT_MARKDOWN,
    OUTPUT_VLLM,
};

/* Indexed by format; NULL-terminated. */
extern const char *const OUTPUT_FORMAT_NAMES[];

/* A run as it stood at one moment, even while more of it is being written. */
struct snapshot {
    sqlite3 *database;
    json_t *run;
    struct window cut; /* the whole run, unless changed before anything is written */
    json_t *summary;   /* made when first needed */
};

/* `reference` is as for runs_find, or a records file. Call snapshot_close whether or not it
 * succeeds. */
bool snapshot_open(struct snapshot *snapshot, const char *store_path, const char *reference,
                   struct error *error);
void snapshot_close(struct snapshot *snapshot);

/* Borrowed; NULL on failure. */
json_t *snapshot_summary(struct snapshot *snapshot, struct error *error);

bool snapshot_write(struct snapshot *snapshot, FILE *out, enum output_format format,
                    struct error *error);
bool snapshot_write_file(struct snapshot *snapshot, const char *path, enum output_format format,
                         struct error *error);
