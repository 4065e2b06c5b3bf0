/* coordinator/serve/recovery.h: what `serve` does with the store before its loop first runs. */
#pragma once

#include "coordinator/schedule/scheduler.h"

struct recovery {
    const struct run_context *context;
    struct scheduler *scheduler;
    const struct key_policy *key_policy;
    const json_t *spec_paths;
};

/* Gives the scheduler the schedules of the files and of the store, takes up the runs that were in
 * progress, and ends those that only waited, whose keys are gone. */
enum exit_status recovery_run(const struct recovery *recovery, struct error *error);
