#include "agent/load/preconnect.h"

#include "agent/load/dispatcher_opening.h"
#include "agent/load/expected_streams.h"
#include "common/clock.h"
#include "common/plan/documents.h"

/* For all targets together; the coordinator allows twice as long. */
static const int64_t LONGEST_OPENING_NS = 30 * SECOND_NS;

/* An answer under load is taken to last this many times as long as the preflight suggests. */
static const int64_t SLOWDOWN_UNDER_LOAD = 2;
static const int64_t UNMEASURED_TPOT_NS = 20 * MILLISECOND_NS;

int64_t preconnect_likely_answer_ns(const struct plan *plan, const struct record *answer,
                                    int64_t output_tokens)
{
    if (plan_sends_documents(plan))
        return least(plan_longest_timeout_ns(plan),
                     SLOWDOWN_UNDER_LOAD * greatest(0, answer->e2e_us) * MICROSECOND_NS);
    int64_t tpot_ns =
        answer->tpot_us == UNKNOWN ? UNMEASURED_TPOT_NS : answer->tpot_us * MICROSECOND_NS;
    int64_t ttft_ns = greatest(0, answer->ttft_us) * MICROSECOND_NS;
    return least(plan_longest_timeout_ns(plan),
                 SLOWDOWN_UNDER_LOAD * (ttft_ns + (output_tokens - 1) * tpot_ns));
}

bool preconnect_is_allowed(const struct target_runner *runner)
{
    const struct assignment *assignment = runner->context->assignment;
    return runner->client.target->preconnects && assignment->rate_limiter->rate == 0 &&
           !takeover_is_set(&assignment->takeover);
}

void preconnect_start(struct target_runner *runner, int64_t answer_ns, opening_handler *handler,
                      void *owner)
{
    const struct assignment *assignment = runner->context->assignment;
    const struct plan *plan = &assignment->plan;
    struct opening_request request = {
        .streams = expected_streams(plan, &assignment->share, assignment->stream_limit, answer_ns),
        .deadline_ns = clock_monotonic_ns() + LONGEST_OPENING_NS / (int64_t)plan->target_count,
    };
    dispatcher_open_connections(&runner->client, &request, handler, owner);
}

void preconnect_note_result(struct target_runner *runner, struct opening_result result)
{
    static const char *const problems[] = {
        [OPENING_MET_QUOTA] = "met a quota, which may have left less of it for the run",
        [OPENING_TIMED_OUT] = "were not all answered, as when each connection holds one of the "
                              "server's few threads",
    };
    runner->opened_connections = result.connections;
    if (result.problem == OPENING_NO_PROBLEM)
        return;
    struct error warning;
    error_set(&warning,
              "its requests to open connections %s; `target.preconnect: false` sends none",
              problems[result.problem]);
    target_runner_warn(runner, warning.text);
}
