#include "agent/load/engine.h"

#include <stdlib.h>

#include "agent/load/engine_pacing.h"
#include "agent/load/engine_readiness.h"
#include "agent/load/pacer_late_start.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/system.h"

/* Reported during the run too, for a report on a run in progress or on an agent that was lost. */
static const int64_t MONITOR_REPORT_PERIOD_NS = 10 * SECOND_NS;

static void on_record(void *argument, const struct record *record, struct capture *capture)
{
    struct engine *engine = argument;
    engine->in_flight--;
    loop_sampler_set_streams(&engine->sampler, engine->in_flight);
    if (capture) {
        ptrdiff_t target = capture->target - engine->context.assignment->plan.targets;
        capture_filter_offer(&engine->capture_filters[target], record, capture);
    }
    mailbox_post_record(engine->mailbox, record);
    engine_schedule_iteration(engine);
}

static void report_strain(struct engine *engine)
{
    struct loop_report report = loop_monitor_report(&engine->sampler.monitor);
    for (size_t i = 0; i < engine->runner_count; i++)
        timing_errors_merge(&report.timing_errors, &engine->runners[i].client.timing_errors);
    dispatcher_add_to_report(engine->dispatcher, &report);
    mailbox_post_event(engine->mailbox, loop_report_to_event(&report));
    loop_report_fini(&report);
}

static void on_sample(void *argument)
{
    struct engine *engine = argument;
    if (engine_time_ns(engine) < engine->monitor_reported_ns + MONITOR_REPORT_PERIOD_NS)
        return;
    engine->monitor_reported_ns = engine_time_ns(engine);
    report_strain(engine);
}

static void stop_at_lease_expiry(struct engine *engine)
{
    const char *detail = "its lease ended with no word from the coordinator";
    engine_stop(engine, STOP_CANCEL, end_cause_of(AGENT_LEASE_EXPIRED, detail));
}

/* Gives when the lease ends. */
static int64_t follow_orders(struct engine *engine)
{
    int64_t now_ns = clock_monotonic_ns();
    struct orders orders = mailbox_read_orders(engine->mailbox);
    engine->context.origin_ns = orders.origin_ns;
    engine->has_order_to_go = orders.go;
    engine_begin_if_ready(engine);
    if (orders.stop != STOP_NONE)
        engine_stop(engine, orders.stop, orders.stop_cause);
    if (now_ns >= orders.lease_until_ns)
        stop_at_lease_expiry(engine);
    return orders.lease_until_ns;
}

static void cancel_requests(struct engine *engine)
{
    for (size_t i = 0; i < engine->runner_count; i++)
        llm_client_cancel_all(&engine->runners[i].client);
}

/* One iteration reads the orders, starts at most one request, and sets the timer for the next. */
static void run_iteration(uv_idle_t *iteration)
{
    struct engine *engine = iteration->data;
    engine->wake_ns = NEVER_NS;
    int64_t wake_ns = follow_orders(engine);
    if (engine->running && engine->stop == STOP_NONE) {
        int64_t next_ns = engine_pace(engine);
        if (next_ns <= engine_time_ns(engine))
            return; /* the idle handle stays on, so another iteration follows */
        if (next_ns == NEVER_NS && engine->in_flight == 0)
            next_ns = engine_stop_once_time_is_up(engine);
        wake_ns = least(wake_ns, engine->context.origin_ns + next_ns);
    }
    if (engine->stop == STOP_CANCEL) {
        cancel_requests(engine);
        dispatcher_cancel(engine->dispatcher);
        wake_ns = NEVER_NS;
    }
    uv_idle_stop(iteration);
    if (engine->stop != STOP_NONE && engine->in_flight == 0)
        uv_stop(&engine->loop);
    engine->wake_ns = wake_ns;
    precise_timer_set(engine->wake_timer, wake_ns);
}

/* A request that falls due need not wait for the remaining reads, since the kernel has timestamped
 * those. */
static void on_wake_timer(void *argument)
{
    struct engine *engine = argument;
    loop_sampler_note_timer(&engine->sampler, engine->wake_ns);
    engine_schedule_iteration(engine);
    run_iteration(&engine->iteration);
}

static void between_reads(void *argument)
{
    struct engine *engine = argument;
    dispatcher_deliver_results(engine->dispatcher);
    if (engine->running && clock_monotonic_ns() >= engine->wake_ns)
        on_wake_timer(engine);
}

/* The run's room for captures is divided as its load is. */
static struct capture_filter make_capture_filter(const struct engine *engine)
{
    const struct assignment *assignment = engine->context.assignment;
    const struct plan *plan = &assignment->plan;
    double share = share_fraction(&assignment->share) / (double)plan->target_count;
    return (struct capture_filter){
        .mode = plan->capture,
        .mailbox = engine->mailbox,
        .room_bytes = (int64_t)(share * CAPTURE_MIB_PER_RUN * 1024 * 1024),
        .shortlist = {.is_open_loop = plan->open_loop},
    };
}

static bool open_engine(struct engine *engine, struct error *error)
{
    uv_idle_init(&engine->loop, &engine->iteration);
    engine->iteration.data = engine;
    engine->run_iteration = run_iteration;
    engine->wakeup = wakeup_new(&engine->loop, engine_schedule_iteration, engine);
    engine->wake_timer = precise_timer_new(&engine->loop, on_wake_timer, engine, error);
    if (!engine->wake_timer ||
        !loop_sampler_init(&engine->sampler, &engine->loop, on_sample, engine, error))
        return false;
    while (engine->runner_count < engine->context.assignment->plan.target_count) {
        size_t index = engine->runner_count++;
        engine->capture_filters[index] = make_capture_filter(engine);
        if (!target_runner_init(&engine->runners[index], &engine->loop, &engine->context, index,
                                error))
            return false;
    }
    engine->dispatcher = dispatcher_new(&engine->loop, engine->context.assignment, error);
    if (!engine->dispatcher)
        return false;
    for (size_t i = 0; i < engine->runner_count; i++)
        dispatcher_add_target(engine->dispatcher, &engine->runners[i].client);
    mailbox_listen(engine->mailbox, engine->wakeup);
    follow_orders(engine);
    engine_schedule_iteration(engine);
    engine->preparation = preparation_start(&engine->loop, engine->runners, engine->runner_count,
                                            engine_on_preflight_done, engine);
    return true;
}

static void post_last_unsent(struct engine *engine, struct target_runner *runner)
{
    struct unsent *unsent = memory_new(runner->source.plan->stage_count, sizeof *unsent);
    /* After any other end, the rest may go to another agent, or is no longer wanted. */
    bool ran_its_course = engine->stop_cause.state == engine->cause_at_the_end.state;
    if (runner->phase > RUNNER_SENDING && ran_its_course)
        target_runner_count_remaining(runner, unsent);
    else if (runner->phase >= RUNNER_SENDING)
        target_runner_count_unsent(runner, engine->stopped_ns, unsent);
    engine_post_unsent(engine, runner, unsent);
}

/* As when it was shut down amid a probe's last requests, and those finished. */
static bool has_drained_whole_share(const struct engine *engine)
{
    if (engine->stop != STOP_DRAIN || engine->stop_cause.state != AGENT_SHUT_DOWN ||
        engine->starting)
        return false;
    for (size_t i = 0; i < engine->runner_count; i++) {
        const struct target_runner *runner = &engine->runners[i];
        bool has_sent_all = runner->phase == RUNNER_SENDING &&
                            pacer_next_ns(&runner->pacer, engine_time_ns(engine)) == NEVER_NS;
        if (!has_sent_all && runner->phase != RUNNER_GIVEN_UP)
            return false;
    }
    return true;
}

static void close_engine(struct engine *engine)
{
    if (has_drained_whole_share(engine))
        engine->stop_cause = engine->cause_at_the_end;
    mailbox_listen(engine->mailbox, NULL);
    if (engine->running)
        loop_sampler_sample(&engine->sampler);
    cancel_requests(engine);
    preparation_free(engine->preparation);
    dispatcher_stop(engine->dispatcher);
    if (engine->running)
        report_strain(engine);
    dispatcher_free(engine->dispatcher);
    for (size_t i = 0; i < engine->runner_count; i++) {
        post_last_unsent(engine, &engine->runners[i]);
        engine->positions.items[engine->positions.count++] =
            pacer_position(&engine->runners[i].pacer);
        target_runner_fini(&engine->runners[i]);
        capture_filter_finish(&engine->capture_filters[i]);
    }
    loop_sampler_fini(&engine->sampler);
    precise_timer_free(engine->wake_timer);
    wakeup_free(engine->wakeup);
    uv_close((uv_handle_t *)&engine->iteration, NULL);
}

/* False if it could not be set up. Otherwise it returns once engine_stop() has given a cause. */
static bool run_loop(struct engine *engine, struct error *error)
{
    int status = uv_loop_init(&engine->loop);
    if (status != 0)
        return FAIL(error, "cannot make an event loop: %s", uv_strerror(status));
    bool opened = open_engine(engine, error);
    if (opened)
        uv_run(&engine->loop, UV_RUN_DEFAULT);
    close_engine(engine);
    loop_finish(&engine->loop);
    return opened;
}

void engine_run(const struct assignment *assignment, struct mailbox *mailbox)
{
    struct engine *engine = memory_new(1, sizeof *engine);
    engine->mailbox = mailbox;
    engine->cause_at_the_end = end_cause_of(AGENT_DONE, "");
    engine->context = (struct target_runner_context){
        .assignment = assignment,
        .budget = {.token_limit = assignment->share.token_budget,
                   .cost_limit = assignment->share.cost_budget},
        .on_record = on_record,
        .on_progress = engine_schedule_iteration,
        .owner = engine,
        .between_reads = {between_reads, engine},
    };
    thread_set_low_latency();
    struct error error;
    if (!run_loop(engine, &error))
        engine->stop_cause = end_cause_of(AGENT_FAILED, error.text);

    json_t *ended = event_ended(&engine->stop_cause, engine->stopped_ns);
    field_set_number(ended, "spent_tokens", engine->context.budget.spent_tokens);
    field_set_number(ended, "spent_cost", engine->context.budget.spent_cost);
    if (agent_state_leaves_share(engine->stop_cause.state))
        json_object_set_new(ended, "positions", sequence_positions_to_json(&engine->positions));
    free(engine);
    mailbox_post_last_event(mailbox, ended);
}
