#include "coordinator/run/run_deadlines.h"

#include "common/plan/sequence.h"

enum {
    SLOWEST_BYTES_PER_S = 100 * 1000, /* that an agent is given time for, to get the attachment */
    PREFLIGHT_TIMEOUTS = 4,           /* request timeouts that one target's preflight may take */
};

static const int64_t PREPARING_MARGIN_NS = 60 * SECOND_NS;

/* A scheduled run aims to be over this long before the next slot. */
static const int64_t SLOT_MARGIN_NS = SECOND_NS;

struct run_timing run_deadlines_for(const struct plan *plan, const struct run_request *request)
{
    size_t attachment_bytes = attachment_wire_bytes(request->spec.attachment);
    int64_t timeout_ns = plan_longest_timeout_ns(plan);
    int64_t transfer_ns = (int64_t)attachment_bytes * (SECOND_NS / SLOWEST_BYTES_PER_S);
    int64_t preflight_ns = PREFLIGHT_TIMEOUTS * timeout_ns * (int64_t)plan->target_count;
    struct run_timing timing = {
        .lease_ns = plan->lease_ns,
        .timeout_ns = timeout_ns,
        .preparing_ns = PREPARING_MARGIN_NS + transfer_ns + preflight_ns,
        .awaits_successors = request->is_served && request->spec_is_complete,
        .is_scheduled = request->schedule[0] != '\0',
        .patience_ends_ns = request->next_slot_ns ? request->next_slot_ns - SLOT_MARGIN_NS
                                                  : clock_monotonic_ns() + MAX_DURATION_NS,
    };
    if (plan_duration_ns(plan))
        timing.length_ns = greatest(0, sequence_measuring_start_ns(plan)) + plan_duration_ns(plan);
    return timing;
}
