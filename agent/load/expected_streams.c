#include "agent/load/expected_streams.h"

#include "agent/load/pacer.h"

/* Servers close a connection that has been idle for about this long. */
static const int64_t HORIZON_NS = 60 * SECOND_NS;

/* So that a very high rate does not hold up the start. */
static const int64_t MOST_ARRIVALS_AFTER_FIRST_END = 20000;

/* Follows the run's own pacer, so caps, counts, ramps, bursts and traces all have their effect. */
int64_t expected_streams(const struct plan *plan, const struct share *share, int64_t stream_limit,
                         int64_t answer_ns)
{
    struct pacer pacer;
    struct request_queue ends = {0};
    pacer_init(&pacer, plan, share, stream_limit);
    int64_t peak = 0;
    int64_t ended = 0;
    for (int64_t now_ns = 0; now_ns < HORIZON_NS && ended < MOST_ARRIVALS_AFTER_FIRST_END;) {
        struct planned_request planned;
        if (request_queue_first_due_ns(&ends) <= now_ns) {
            pacer_end_request(&pacer, request_queue_pop(&ends),
                              (struct request_outcome){.ended_ns = now_ns});
            ended++;
        } else if (pacer_take(&pacer, now_ns, &planned)) {
            /* A conversation's turns follow each other, so together they hold one connection. */
            planned.due_ns =
                plan->open_loop ? now_ns + planned.arrival.turns * answer_ns : NEVER_NS;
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
