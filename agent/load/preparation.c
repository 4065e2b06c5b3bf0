#include "agent/load/preparation.h"

#include <stdlib.h>

#include "common/event_loop.h"
#include "common/memory.h"

struct preparation {
    uv_loop_t *loop;
    struct target_runner *runners;
    size_t runner_count;
    preparation_handler *handler;
    void *owner;

    struct preflight *preflights[MAX_TARGETS]; /* NULL unless it is under way */
    size_t begun_count;
    struct timer *patience_timer;
};

static void begin_next(struct preparation *preparation);

static void on_preflight_done(void *argument, struct target_runner *runner,
                              const struct preflight_failure *failure)
{
    struct preparation *preparation = argument;
    struct preflight *ended = preparation->preflights[runner->index];
    preparation->preflights[runner->index] = NULL;
    preparation->handler(preparation->owner, runner, failure);
    if (!failure && preparation->begun_count < preparation->runner_count)
        begin_next(preparation);
    preflight_free(ended);
}

static void begin_next(struct preparation *preparation)
{
    size_t index = preparation->begun_count++;
    preparation->preflights[index] = preflight_start(
        preparation->loop, &preparation->runners[index], on_preflight_done, preparation);
}

static void on_patience_over(void *argument)
{
    struct preparation *preparation = argument;
    for (size_t i = 0; i < preparation->runner_count; i++) {
        if (preparation->preflights[i])
            preflight_cut_short(preparation->preflights[i]);
    }
}

struct preparation *preparation_start(uv_loop_t *loop, struct target_runner *runners, size_t count,
                                      preparation_handler *handler, void *owner)
{
    const struct assignment *assignment = runners[0].context->assignment;
    struct preparation *preparation = memory_new(1, sizeof *preparation);
    *preparation = (struct preparation){
        .loop = loop,
        .runners = runners,
        .runner_count = count,
        .handler = handler,
        .owner = owner,
        .patience_timer = timer_new(loop, on_patience_over, preparation),
    };
    begin_next(preparation);
    if (!assignment->is_scheduled)
        return preparation;
    while (preparation->begun_count < count)
        begin_next(preparation);
    timer_start(preparation->patience_timer,
                greatest(0, assignment->patience_ends_ns - clock_monotonic_ns()));
    return preparation;
}

void preparation_free(struct preparation *preparation)
{
    if (!preparation)
        return;
    for (size_t i = 0; i < preparation->runner_count; i++)
        preflight_free(preparation->preflights[i]);
    timer_free(preparation->patience_timer);
    free(preparation);
}
