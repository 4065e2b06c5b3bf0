/* coordinator/store/ended_run.h: stores whole runs that have already ended, and that no coordinator
 * drove, with the rows that run_writer.h and batches.h would have left.
 *
 * Begin, add the runs in order of time, and commit. After a failure, close the connection. */
#pragma once

#include "common/record.h"
#include "coordinator/store/run_writer.h"

/* An agent that went to the end of its share or, if it has no name, a region that had none. */
struct ended_agent {
    const char *name;
    const char *region;
    const char *serial;
    const char *zone_name;
    json_t *readiness; /* may be NULL */
};

/* All of it is borrowed for the call. Times are Unix microseconds. */
struct ended_run {
    const char *key;
    struct new_run row;
    int64_t created_at_us;
    int64_t started_at_us; /* 0 for a sweep, whose steps have the starts, agents and records */
    int64_t ended_at_us;
    const struct ended_agent *agents;
    size_t agent_count;
    struct record_list records;
    json_t *captures; /* as captures_store takes them */
};

bool ended_runs_begin(sqlite3 *database, struct error *error);
bool ended_runs_add(sqlite3 *database, const struct ended_run *run, struct error *error);

/* For a sweep, whose end is known only once its steps are added. */
bool ended_runs_set_end(sqlite3 *database, const char *key, int64_t ended_at_us,
                        struct error *error);

bool ended_runs_commit(sqlite3 *database, struct error *error);
