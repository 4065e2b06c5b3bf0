#include "agent/load/engine_state.h"

#include <stdlib.h>

void engine_schedule_iteration(void *argument)
{
    struct engine *engine = argument;
    uv_idle_start(&engine->iteration, engine->run_iteration);
}

int64_t engine_time_ns(const struct engine *engine)
{
    return engine->running ? clock_monotonic_ns() - engine->context.origin_ns : 0;
}

void engine_stop(struct engine *engine, enum stop_mode mode, struct end_cause cause)
{
    if (engine->stop == STOP_NONE) {
        engine->stop_cause = cause;
        engine->stopped_ns = greatest(0, engine_time_ns(engine));
    }
    if (mode > engine->stop)
        engine->stop = mode;
    engine_schedule_iteration(engine);
}

size_t engine_count_runners(const struct engine *engine, enum runner_phase phase)
{
    size_t count = 0;
    for (size_t i = 0; i < engine->runner_count; i++)
        count += engine->runners[i].phase == phase;
    return count;
}

void engine_post_start(struct engine *engine)
{
    const struct budget *budget = &engine->context.budget;
    engine->started++;
    mailbox_post_start(engine->mailbox, engine->started,
                       (struct commitment){budget->tokens, budget->cost});
}

void engine_post_unsent(struct engine *engine, const struct target_runner *runner,
                        struct unsent *by_stage)
{
    const char *target = runner->client.target->name;
    for (size_t stage = 0; stage < runner->source.plan->stage_count; stage++) {
        if (by_stage[stage].count > 0)
            mailbox_post_event(engine->mailbox, event_unsent(target, stage, &by_stage[stage]));
    }
    free(by_stage);
}
