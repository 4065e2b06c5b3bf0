#include "agent/load/preparation.h"

#include <stdlib.h>

#include "common/event_loop.h"
#include "common/memory.h"

static const int64_t FIRST_RETRY_PAUSE_NS = SECOND_NS;
static const int64_t LONGEST_RETRY_PAUSE_NS = 30 * SECOND_NS;

struct preparation {
    uv_loop_t *loop;
    struct target_runner *runners;
    size_t runner_count;
    preparation_handler *handler;
    void *owner;

    struct preflight *preflights[MAX_TARGETS]; /* NULL unless it is under way */
    size_t begun_count;
    struct timer *patience_timer;

    struct timer *retry_timer; /* NULL unless failed preflights are repeated */
    int64_t retry_pause_ns;
    bool is_retry_planned;
};

static void begin_next(struct preparation *preparation);

static void plan_retry(struct preparation *preparation)
{
    if (!preparation->retry_timer || preparation->is_retry_planned)
        return;
    preparation->is_retry_planned = true;
    timer_start(preparation->retry_timer, preparation->retry_pause_ns);
    preparation->retry_pause_ns = least(2 * preparation->retry_pause_ns, LONGEST_RETRY_PAUSE_NS);
}

static void on_preflight_done(void *argument, struct target_runner *runner,
                              const struct preflight_failure *failure)
{
    struct preparation *preparation = argument;
    struct preflight *ended = preparation->preflights[runner->index];
    preparation->preflights[runner->index] = NULL;
    preparation->handler(preparation->owner, runner, failure);
    if (failure)
        plan_retry(preparation);
    else if (preparation->begun_count < preparation->runner_count)
        begin_next(preparation);
    preflight_free(ended);
}

static void begin(struct preparation *preparation, size_t index)
{
    preparation->preflights[index] = preflight_start(
        preparation->loop, &preparation->runners[index], on_preflight_done, preparation);
}

static void begin_next(struct preparation *preparation)
{
    begin(preparation, preparation->begun_count++);
}

static void retry_failed(void *argument)
{
    struct preparation *preparation = argument;
    preparation->is_retry_planned = false;
    for (size_t i = 0; i < preparation->runner_count; i++) {
        if (preparation->runners[i].has_failed_preflight && !preparation->preflights[i])
            begin(preparation, i);
    }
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
        .retry_pause_ns = FIRST_RETRY_PAUSE_NS,
    };
    begin_next(preparation);
    if (!assignment->is_scheduled)
        return preparation;
    if (!assignment_is_probe(assignment))
        preparation->retry_timer = timer_new(loop, retry_failed, preparation);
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
    timer_free(preparation->retry_timer);
    free(preparation);
}
