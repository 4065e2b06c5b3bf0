/* coordinator/analysis/cell_assessment.h: what one run showed of each target in each region, and
 * why, in a form that outlives its summary. No I/O. */
#pragma once

#include <glib.h>

#include "common/reason.h"
#include "coordinator/analysis/summary.h"

#define NO_AGENT_CAUSE "it had no agent"

/* Why a status is not ok. A zeroed struct is empty. */
struct evidence {
    struct reason cause; /* the missed rules, the commonest failure, or why there is no data */

    /* The first SLO rule that was missed. The rest applies only if `rule` is not empty. */
    char rule[128];
    double value; /* NAN if there is none */
    double bound;
    char unit[16];
    bool is_against_usual; /* and the status is `missed` */
};

/* How long its successful requests waited for a first answer. A zeroed struct is empty. */
struct cell_latency {
    bool is_end_to_end; /* as for embeddings and rerank; otherwise it is TTFT */
    int64_t count;      /* the percentiles apply only if it is above 0 */
    double p50_ms;
    double p95_ms;
};

/* A zeroed struct is empty. */
struct cell_requests {
    int64_t wanted; /* sent or due, and not cancelled */
    int64_t failed; /* or never sent */
};

struct cell_assessment {
    char target[NAME_BYTES];
    char region[NAME_BYTES];
    enum verdict_status status;
    bool lost_an_agent; /* in that region; its requests may be the ones that would have missed */
    bool was_restarted; /* an agent there was stopped and handed on, and nothing else went wrong */
    bool lacks_past;    /* a rule against the usual could not be judged */
    struct evidence evidence;
    struct cell_latency latency;
    struct cell_requests requests;
    int64_t started_at_us; /* of the run, in Unix time */
};

/* A struct cell_assessment for each cell of a single run's verdict. The caller frees the array. */
GArray *cell_assessments_make(const struct summary *summary);
