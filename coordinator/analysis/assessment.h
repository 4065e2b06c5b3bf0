/* coordinator/analysis/assessment.h: what a schedule or a sweep needs to know of a run that has
 * ended: whether it met its SLOs, and what it spent. */
#pragma once

#include <stdint.h>

#include "common/error.h"
#include "common/reason.h"
#include "common/wire/agent_state.h"
#include "coordinator/analysis/cell_assessment.h"
#include "coordinator/store/schedules.h"

struct spending {
    double tokens;
    double cost;
};

struct assessment {
    int64_t run;
    bool went_to_its_end;
    bool was_stopped_by_hand;
    enum limit_kind preflight_limit; /* the limit that left no room even for the preflight */
    enum slot_slo slo;               /* what the run shows of its SLOs, if anything */
    bool passed;                     /* as verdict_run_passed */
    struct reason reason;            /* why it is not complete, or empty */
    struct spending spent;
    GArray *cells; /* of struct cell_assessment; NULL unless they were asked for */
};

/* Reads all of the run's records, so keep it off the loop. */
bool assessment_make(struct assessment *assessment, const char *store_path, const char *run_key,
                     struct error *error);

/* The same, with its cells. Call assessment_fini whether or not it succeeds. */
bool assessment_make_with_cells(struct assessment *assessment, const char *store_path,
                                const char *run_key, struct error *error);
void assessment_fini(struct assessment *assessment);
