/* coordinator/serve/recovery.h: restores the state of `serve` from the store, before its loop first
 * runs. */
#pragma once

#include "coordinator/schedule/scheduler.h"

struct recovery {
    struct writer *writer;
    struct scheduler *scheduler;
    const struct key_policy *key_policy;
    const json_t *spec_paths; /* an array: the schedule files on the command line */
};

/* Gives the scheduler the schedules of the files and of the store, and resumes the runs that were
 * in progress. It ends sweeps and runs that were still waiting, since the API keys that they would
 * need are not stored. */
enum exit_status recovery_run(const struct recovery *recovery, struct error *error);
