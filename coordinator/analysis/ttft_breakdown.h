/* coordinator/analysis/ttft_breakdown.h: where the mean time to first token goes, in parts that add
 * up.
 *
 * The network is measured. Prefill and queue are the server's own figures where it gives them, and
 * are otherwise estimated from what the server takes when nothing is queued (unloaded_ttft.h). */
#pragma once

#include "coordinator/analysis/group_summary.h"
#include "coordinator/analysis/observations.h"
#include "coordinator/analysis/request_ends.h"

/* Milliseconds; NAN where the data cannot tell. */
struct breakdown {
    double requests; /* the successful ones */
    double network;
    double network_when_new;
    double network_when_reused;
    double longest_network;
    double own_setup; /* a part of the network */
    double own_setup_when_new;
    double prefill;
    double prefill_per_token;
    double queue;
    double unattributed;
    bool prefill_is_estimated;
    bool queue_is_estimated;
    enum breakdown_reason reason;
    bool envelope_is_confirmed;      /* see struct unloaded_ttft */
    double share_before_first_token; /* of end-to-end time */
};

/* A region's requests share the server with those of the other regions. */
struct breakdown_context {
    const struct request_ends *ends; /* of all regions */

    /* Of all their requests together; NULL while that is being made. */
    const struct breakdown *whole_target;
};

struct breakdown breakdown_of(const struct observations *observations,
                              struct breakdown_context context);

/* Replaces the prefill and queue of `whole` with the regions' means, weighted by their requests.
 * Each region has a constant delay of its own, which one fit over all of them would take for a
 * queue. */
void breakdown_merge(struct breakdown *whole, const struct breakdown *regions, size_t count);

struct breakdown_summary breakdown_summarize(const struct breakdown *breakdown);

/* Makes the estimated parts unknown, since something else shows a standing queue. */
void breakdown_withdraw_estimates(struct breakdown_summary *summary);

/* A request's TTFT less its network and its prefill, as far as those are known. */
double breakdown_wait_of(const struct breakdown *breakdown, const struct observation *observation);
