/* coordinator/run/outcome.h: how a run ended, as its coordinator saw it. */
#pragma once

#include "common/random.h"
#include "common/system.h"
#include "coordinator/analysis/assessment.h"

struct outcome {
    char run_key[RANDOM_ID_BYTES]; /* empty if it ended before there was a run */
    enum exit_status status;       /* for that case */
    bool has_started;
    struct error stop_reason; /* empty if nothing stopped it */
    struct spending spent;
};

#define STOPPED_BY_HAND "it was stopped by hand"
