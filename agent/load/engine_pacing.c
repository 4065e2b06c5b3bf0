#include "agent/load/engine_pacing.h"

/* The agent's own limits change the load, so the report must say so. */
static void note_holding_back(struct engine *engine, const char *limit, int64_t now_ns)
{
    if (engine->reported_holding_back)
        return;
    engine->reported_holding_back = true;
    mailbox_post_event(engine->mailbox, event_held_back(limit, now_ns));
}

static void stop_at_limit(struct engine *engine, enum limit_kind limit)
{
    struct end_cause cause = {.state = AGENT_REACHED_LIMIT};
    reason_set(&cause.detail, "the %s limit was reached", limit_kind_name(limit));
    /* The request that the limit refuses must not count against the server as unsent. */
    target_runner_drop_next(engine->starting);
    engine->starting = NULL;
    engine_stop(engine, STOP_DRAIN, cause);
    /* Sent now, and not after the drain, so that the rest of the fleet stops at the same time. */
    mailbox_post_event(engine->mailbox, event_limit(cause.detail.text));
}

/* Gives when to try again: NEVER_NS while it waits for a request to end, or once time is up. */
static int64_t start_taken_request(struct engine *engine, int64_t now_ns)
{
    struct target_runner *runner = engine->starting;
    if (target_runner_next_is_too_late(runner, now_ns))
        return NEVER_NS;
    /* Counted first, since its record may come before the call returns. */
    engine->in_flight++;
    loop_sampler_set_streams(&engine->sampler, engine->in_flight);
    enum limit_kind limit = target_runner_start_next(runner);
    if (limit == LIMIT_NONE) {
        engine->starting = NULL;
        engine_post_start(engine);
        return now_ns;
    }
    engine->in_flight--;
    loop_sampler_set_streams(&engine->sampler, engine->in_flight);
    const struct budget *budget = &engine->context.budget;
    if (budget->reservation_count == 0 || budget_is_nearly_spent(budget))
        stop_at_limit(engine, limit);
    else
        note_holding_back(engine, "what `limits` must reserve for the longest answers", now_ns);
    return NEVER_NS;
}

static int64_t start_request(struct engine *engine, struct target_runner *runner, int64_t now_ns)
{
    int64_t wait_ns =
        rate_limiter_take(engine->context.assignment->rate_limiter, clock_monotonic_ns());
    if (wait_ns > 0) {
        note_holding_back(engine, "--max-rate", now_ns);
        return now_ns + wait_ns;
    }
    target_runner_take_next(runner, now_ns);
    engine->starting = runner->next ? runner : NULL;
    return engine->starting ? start_taken_request(engine, now_ns) : now_ns;
}

struct next_start {
    struct target_runner *runner;
    int64_t due_ns; /* NEVER_NS if there is none */
};

static struct next_start find_next_start(struct engine *engine, int64_t now_ns)
{
    struct next_start earliest = {.due_ns = NEVER_NS};
    for (size_t i = 0; i < engine->runner_count; i++) {
        /* Rotated, so that no target always goes first. */
        size_t first = (size_t)engine->started / engine->runner_count;
        struct target_runner *runner = &engine->runners[(first + i) % engine->runner_count];
        if (runner->phase != RUNNER_SENDING)
            continue;
        int64_t due_ns = target_runner_next_ns(runner, now_ns);
        if (pacer_is_at_stream_limit(&runner->pacer, now_ns))
            note_holding_back(engine, "--max-streams or its open-file limit", now_ns);
        if (due_ns < earliest.due_ns)
            earliest = (struct next_start){runner, due_ns};
    }
    return earliest;
}

int64_t engine_pace(struct engine *engine)
{
    int64_t now_ns = engine_time_ns(engine);
    if (engine->starting)
        return start_taken_request(engine, now_ns);
    struct next_start next = find_next_start(engine, now_ns);
    if (!next.runner || next.due_ns > now_ns)
        return next.due_ns;
    int64_t started = engine->started;
    int64_t retry_ns = start_request(engine, next.runner, now_ns);
    return engine->started > started ? find_next_start(engine, engine_time_ns(engine)).due_ns
                                     : retry_ns;
}

int64_t engine_stop_once_time_is_up(struct engine *engine)
{
    int64_t end_ns = 0;
    for (size_t i = 0; i < engine->runner_count; i++)
        end_ns = greatest(end_ns, pacer_least_length_ns(&engine->runners[i].pacer));
    if (engine_time_ns(engine) < end_ns)
        return end_ns;
    if (engine_count_runners(engine, RUNNER_PREPARING) == 0)
        engine_stop(engine, STOP_DRAIN, engine->cause_at_the_end);
    return NEVER_NS;
}
