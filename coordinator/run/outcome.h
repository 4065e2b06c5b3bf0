/* coordinator/run/outcome.h: how a job ended, as its coordinator saw it. This is known even if the
 * store could not be written. */
#pragma once

#include "common/random.h"
#include "common/system.h"
#include "coordinator/analysis/assessment.h"
#include "coordinator/store/stop_reason.h"

struct run_outcome {
    char run_key[RANDOM_ID_BYTES]; /* empty if the job ended before it had a row in the store */
    enum exit_status status;       /* what the command exits with in that case */
    bool has_started;              /* one of its runs got past the preflight */
    struct stop_reason stop_reason;
    struct spending spent; /* as its agents reported at their ends */
};
