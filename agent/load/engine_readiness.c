#include "agent/load/engine_readiness.h"

#include "common/label.h"
#include "common/memory.h"

/* `culprit` is what came late, should the runner have to leave something out. */
static void begin_runner(struct engine *engine, struct target_runner *runner, const char *culprit)
{
    if (runner->has_failed_preflight) {
        struct record record = target_runner_record_failed_preflight(runner);
        engine_post_start(engine);
        mailbox_post_record(engine->mailbox, &record);
        return;
    }
    if (assignment_is_probe(engine->context.assignment))
        target_runner_watch_for_silence(runner);
    int64_t late_ns = target_runner_begin(runner);
    if (late_ns == 0)
        return;
    engine->cause_at_the_end.state = AGENT_STARTED_LATE;
    reason_set(&engine->cause_at_the_end.detail, "%s %s late, and it left out what was due by then",
               culprit, label_duration(late_ns).text);
}

void engine_begin_if_ready(struct engine *engine)
{
    const struct assignment *assignment = engine->context.assignment;
    size_t needed = assignment->is_scheduled ? 1 : engine->runner_count;
    if (!engine->has_order_to_go || engine->running || engine->stop != STOP_NONE ||
        engine_count_runners(engine, RUNNER_READY) < needed)
        return;
    engine->running = true;
    for (size_t i = 0; i < engine->runner_count; i++) {
        if (engine->runners[i].phase == RUNNER_READY)
            begin_runner(engine, &engine->runners[i],
                         engine->was_ready_in_time ? "the order to start reached it"
                                                   : "its preflight ended");
    }
    if (takeover_is_set(&assignment->takeover))
        mailbox_post_event(
            engine->mailbox,
            event_took_over(greatest(engine_time_ns(engine), assignment->takeover.from_ns)));
    loop_sampler_begin(&engine->sampler);
    dispatcher_begin_monitoring(engine->dispatcher);
}

static json_t *describe_readiness(const struct engine *engine)
{
    json_t *targets = json_array();
    for (size_t i = 0; i < engine->runner_count; i++)
        json_array_append_new(targets, target_runner_describe(&engine->runners[i]));
    return targets;
}

static void stop_at_failed_preflight(struct engine *engine, const struct target *target,
                                     const struct preflight_failure *failure)
{
    struct end_cause cause = {
        .state = failure->exceeded_limit == LIMIT_NONE ? AGENT_FAILED : AGENT_REACHED_LIMIT,
        .preflight_limit = failure->exceeded_limit,
        .preflight_target = target->name,
    };
    reason_set(&cause.detail, "the preflight to %s failed: %s", target->shown_url,
               failure->cause.text);
    engine_stop(engine, STOP_CANCEL, cause);
}

static void report_readiness(struct engine *engine)
{
    if (engine->has_order_to_go)
        mailbox_post_event(engine->mailbox, event_ready(describe_readiness(engine)));
    else
        mailbox_post_readiness(engine->mailbox, describe_readiness(engine));
    engine->was_ready_in_time |= !engine->has_order_to_go;
}

static void recover_runner(struct engine *engine, struct target_runner *runner)
{
    struct unsent *unsent = memory_new(runner->source.plan->stage_count, sizeof *unsent);
    target_runner_recover(runner, unsent);
    engine_post_unsent(engine, runner, unsent);
}

void engine_on_preflight_done(void *argument, struct target_runner *runner,
                              const struct preflight_failure *failure)
{
    struct engine *engine = argument;
    bool is_scheduled = engine->context.assignment->is_scheduled;
    bool has_failed_again = failure && runner->has_failed_preflight;
    if (engine->stop != STOP_NONE || has_failed_again)
        return;
    if (failure && (!is_scheduled || failure->exceeded_limit != LIMIT_NONE)) {
        stop_at_failed_preflight(engine, runner->client.target, failure);
        return;
    }
    if (!failure)
        dispatcher_share_preflight(&runner->client);
    if (runner->phase == RUNNER_RETRYING)
        recover_runner(engine, runner);
    else
        runner->phase = RUNNER_READY;
    runner->has_failed_preflight = failure != NULL;
    if (failure)
        runner->preflight_failure = *failure;
    if (is_scheduled || engine_count_runners(engine, RUNNER_PREPARING) == 0)
        report_readiness(engine);
    if (engine->running && runner->phase == RUNNER_READY)
        begin_runner(engine, runner, "a preflight ended");
    engine_begin_if_ready(engine);
    engine_schedule_iteration(engine);
}
