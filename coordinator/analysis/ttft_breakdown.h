/* coordinator/analysis/ttft_breakdown.h: where the mean time to first token goes, in parts that add
 * up.
 *
 * The network is measured. Prefill and queue are the server's own figures where it gives them, and
 * are otherwise estimated from the lower envelope of TTFT over uncached tokens. */
#pragma once

#include "coordinator/analysis/group_summary.h"
#include "coordinator/analysis/observations.h"

/* Milliseconds; NAN where the data cannot tell. */
struct breakdown {
    double requests; /* the successful ones */
    double network;
    double network_when_new;
    double network_when_reused;
    double prefill;
    double prefill_per_token;
    double queue;
    double unattributed;
    bool prefill_is_estimated;
    bool queue_is_estimated;
    double share_before_first_token; /* of end-to-end time */
};

struct breakdown breakdown_of(const struct observations *observations);

/* Replaces the prefill and queue of `whole` with the regions' means, weighted by their requests.
 * Each region has a constant delay of its own, which one fit over all of them would take for a
 * queue. */
void breakdown_merge(struct breakdown *whole, const struct breakdown *regions, size_t count);

struct breakdown_summary breakdown_summarize(const struct breakdown *breakdown);

/* A request's TTFT less its network and its prefill, as far as those are known. */
double breakdown_wait_of(const struct breakdown *breakdown, const struct observation *observation);
