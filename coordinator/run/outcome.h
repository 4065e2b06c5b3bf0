/* coordinator/run/outcome.h: how a run ended, as its coordinator saw it. */
#pragma once

#include "common/random.h"
#include "common/system.h"
#include "coordinator/analysis/assessment.h"
#include "coordinator/store/stop_reason.h"

struct outcome {
    char run_key[RANDOM_ID_BYTES]; /* empty if it ended before there was a run */
    enum exit_status status;       /* for that case */
    bool has_started;
    struct stop_reason stop_reason;
    struct spending spent;
};

/* Obsolete: use run_job_cancel with STOP_CAUSE_BY_HAND. */
#define STOPPED_BY_HAND "it was stopped by hand"
