#include "agent/load/expected_streams.h"

#include "agent/load/pacer.h"

/* Servers close a connection that has been idle for about this long. */
static const int64_t HORIZON_NS = 60 * SECOND_NS;

/* So that a very high rate does not hold up the start. */
static const int64_t MOST_ARRIVALS_AFTER_FIRST_END = 20000;

/* A live conversation's turns follow each other, so together they hold one connection. */
static int64_t end_of_stream_ns(const struct plan *plan, const struct arrival *arrival,
                                int64_t start_ns, int64_t answer_ns)
{
    if (plan->script_count > 0)
        return start_ns + answer_ns;
    return plan->open_loop ? start_ns + arrival->turns * answer_ns : NEVER_NS;
}

/* Follows the run's own pacer, so caps, counts, ramps, bursts and traces all have their effect. */
int64_t expected_streams(const struct plan *plan, const struct share *share, int64_t stream_limit,
                         int64_t answer_ns)
{
    struct pacer pacer;
    struct request_queue ends = {0};
    pacer_init(&pacer, plan, share, stream_limit);
    bool has_scripts = plan->script_count > 0;
    int64_t peak = 0;
    int64_t ended = 0;
    for (int64_t now_ns = 0; now_ns < HORIZON_NS && ended < MOST_ARRIVALS_AFTER_FIRST_END;) {
        struct planned_request planned;
        if (request_queue_first_due_ns(&ends) <= now_ns) {
            struct request_outcome outcome = {.ended_ns = now_ns, .is_answered = has_scripts};
            pacer_end_request(&pacer, request_queue_pop(&ends), outcome);
            ended++;
        } else if (pacer_take(&pacer, now_ns, &planned)) {
            planned.due_ns = end_of_stream_ns(plan, &planned.arrival, now_ns, answer_ns);
            request_queue_push(&ends, planned);
            peak = greatest(peak, pacer.in_flight);
        } else {
            int64_t next_ns =
                least(pacer_next_ns(&pacer, now_ns), request_queue_first_due_ns(&ends));
            now_ns = greatest(now_ns + 1, next_ns);
        }
    }
    request_queue_fini(&ends);
    pacer_fini(&pacer);
    return peak;
}
