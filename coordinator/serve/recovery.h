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

/* Gives the scheduler the schedules of the files and of the store, and resumes the runs and sweeps
 * that were in progress or waiting. A sweep or a waiting run that cannot be compiled again, as
 * without its client's key, is ended with that reason. */
enum exit_status recovery_run(const struct recovery *recovery, struct error *error);
