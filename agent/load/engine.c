#include "agent/load/engine.h"

#include <stdlib.h>

#include "agent/load/capture_filter.h"
#include "agent/load/events.h"
#include "agent/load/loop_sampler.h"
#include "agent/load/precise_timer.h"
#include "agent/load/preparation.h"
#include "agent/load/target_runner.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/system.h"

/* Reported during the run too, for a report on a run in progress or on an agent that was lost. */
static const int64_t MONITOR_REPORT_PERIOD_NS = 10 * SECOND_NS;

struct engine {
    uv_loop_t loop;
    uv_idle_t iteration;
    struct precise_timer *wake_timer;
    struct wakeup *wakeup;
    struct mailbox *mailbox;

    struct target_runner_context context;
    struct target_runner runners[MAX_TARGETS];
    struct capture_filter capture_filters[MAX_TARGETS];
    size_t runner_count;
    struct preparation *preparation;

    bool has_order_to_go;
    bool was_ready_in_time; /* some target was, before that order */
    bool running;
    int64_t started;
    int64_t in_flight;
    struct target_runner *starting; /* whose next request waits for the budget, or NULL */
    int64_t wake_ns; /* when wake_timer fires; NEVER_NS if an iteration is coming anyway */
    struct end_cause cause_at_the_end; /* if nothing stops it before */
    struct loop_sampler sampler;
    int64_t monitor_reported_ns; /* since the run's start */
    bool reported_holding_back;

    enum stop_mode stop;
    struct end_cause stop_cause;
    int64_t stopped_ns;                  /* since the run's start */
    struct sequence_positions positions; /* where it stopped */
};

/* One iteration reads the orders, starts at most one request, and sets the timer for the next. */
static void run_iteration(uv_idle_t *iteration);

/* An iteration runs after the loop has read every socket that was ready. */
static void schedule_iteration(void *argument)
{
    struct engine *engine = argument;
    uv_idle_start(&engine->iteration, run_iteration);
}

static int64_t run_time_ns(const struct engine *engine)
{
    return engine->running ? clock_monotonic_ns() - engine->context.origin_ns : 0;
}

/* The first cause is kept, but a drain can still become a cancellation. */
static void stop(struct engine *engine, enum stop_mode mode, struct end_cause cause)
{
    if (engine->stop == STOP_NONE) {
        engine->stop_cause = cause;
        engine->stopped_ns = greatest(0, run_time_ns(engine));
    }
    if (mode > engine->stop)
        engine->stop = mode;
    schedule_iteration(engine);
}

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
    schedule_iteration(engine);
}

static size_t count_runners(const struct engine *engine, enum runner_phase phase)
{
    size_t count = 0;
    for (size_t i = 0; i < engine->runner_count; i++)
        count += engine->runners[i].phase == phase;
    return count;
}

static void post_start(struct engine *engine)
{
    const struct budget *budget = &engine->context.budget;
    engine->started++;
    mailbox_post_start(engine->mailbox, engine->started,
                       (struct commitment){budget->tokens, budget->cost});
}

/* `culprit` is what came late, should the runner have to leave something out. */
static void begin_runner(struct engine *engine, struct target_runner *runner, const char *culprit)
{
    if (runner->has_failed_preflight) {
        struct record record = target_runner_record_failed_preflight(runner);
        post_start(engine);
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

/* A scheduled run begins on time with the targets that are ready, and the others follow. */
static void begin_running_if_ready(struct engine *engine)
{
    const struct assignment *assignment = engine->context.assignment;
    size_t needed = assignment->is_scheduled ? 1 : engine->runner_count;
    if (!engine->has_order_to_go || engine->running || engine->stop != STOP_NONE ||
        count_runners(engine, RUNNER_READY) < needed)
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
            event_took_over(greatest(run_time_ns(engine), assignment->takeover.from_ns)));
    loop_sampler_begin(&engine->sampler);
}

static void report_strain(struct engine *engine)
{
    json_t *event = loop_monitor_to_event(&engine->sampler.monitor);
    struct timing_errors errors = {0};
    for (size_t i = 0; i < engine->runner_count; i++)
        timing_errors_merge(&errors, &engine->runners[i].client.timing_errors);
    timing_errors_write(&errors, event);
    timing_errors_fini(&errors);
    mailbox_post_event(engine->mailbox, event);
}

static void on_sample(void *argument)
{
    struct engine *engine = argument;
    if (run_time_ns(engine) < engine->monitor_reported_ns + MONITOR_REPORT_PERIOD_NS)
        return;
    engine->monitor_reported_ns = run_time_ns(engine);
    report_strain(engine);
}

static void stop_at_lease_expiry(struct engine *engine)
{
    const char *detail = "its lease ended with no word from the coordinator";
    stop(engine, STOP_CANCEL, end_cause_of(AGENT_LEASE_EXPIRED, detail));
}

/* Gives when the lease ends. */
static int64_t follow_orders(struct engine *engine)
{
    int64_t now_ns = clock_monotonic_ns();
    struct orders orders = mailbox_read_orders(engine->mailbox);
    engine->context.origin_ns = orders.origin_ns;
    engine->has_order_to_go = orders.go;
    begin_running_if_ready(engine);
    if (orders.stop != STOP_NONE)
        stop(engine, orders.stop, orders.stop_cause);
    if (now_ns >= orders.lease_until_ns)
        stop_at_lease_expiry(engine);
    return orders.lease_until_ns;
}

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
    stop(engine, STOP_DRAIN, cause);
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
    enum limit_kind limit = target_runner_start_next(runner);
    if (limit == LIMIT_NONE) {
        engine->starting = NULL;
        post_start(engine);
        loop_sampler_set_streams(&engine->sampler, engine->in_flight);
        return now_ns;
    }
    engine->in_flight--;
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

/* Starts at most one request, so that a burst shows as lag and never delays a read. Gives the time
 * of the next start, since the run's start. */
static int64_t pace(struct engine *engine)
{
    int64_t now_ns = run_time_ns(engine);
    if (engine->starting)
        return start_taken_request(engine, now_ns);
    struct next_start next = find_next_start(engine, now_ns);
    if (!next.runner || next.due_ns > now_ns)
        return next.due_ns;
    int64_t started = engine->started;
    int64_t retry_ns = start_request(engine, next.runner, now_ns);
    return engine->started > started ? find_next_start(engine, run_time_ns(engine)).due_ns
                                     : retry_ns;
}

/* A timed run lasts its time, even if no more requests are due in it, and a run for a count waits
 * for its last preflight. Gives when to look again. */
static int64_t stop_once_time_is_up(struct engine *engine)
{
    int64_t end_ns = 0;
    for (size_t i = 0; i < engine->runner_count; i++)
        end_ns = greatest(end_ns, pacer_least_length_ns(&engine->runners[i].pacer));
    if (run_time_ns(engine) < end_ns)
        return end_ns;
    if (count_runners(engine, RUNNER_PREPARING) == 0)
        stop(engine, STOP_DRAIN, engine->cause_at_the_end);
    return NEVER_NS;
}

static void cancel_requests(struct engine *engine)
{
    for (size_t i = 0; i < engine->runner_count; i++)
        llm_client_cancel_all(&engine->runners[i].client);
}

static void run_iteration(uv_idle_t *iteration)
{
    struct engine *engine = iteration->data;
    engine->wake_ns = NEVER_NS;
    int64_t wake_ns = follow_orders(engine);
    if (engine->running && engine->stop == STOP_NONE) {
        int64_t next_ns = pace(engine);
        if (next_ns <= run_time_ns(engine))
            return; /* the idle handle stays on, so another iteration follows */
        if (next_ns == NEVER_NS && engine->in_flight == 0)
            next_ns = stop_once_time_is_up(engine);
        wake_ns = least(wake_ns, engine->context.origin_ns + next_ns);
    }
    if (engine->stop == STOP_CANCEL)
        cancel_requests(engine);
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
    schedule_iteration(engine);
    run_iteration(&engine->iteration);
}

/* Runs between reads. */
static void start_if_due(void *argument)
{
    struct engine *engine = argument;
    if (engine->running && clock_monotonic_ns() >= engine->wake_ns)
        on_wake_timer(engine);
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
    stop(engine, STOP_CANCEL, cause);
}

static void report_readiness(struct engine *engine)
{
    if (engine->has_order_to_go)
        mailbox_post_event(engine->mailbox, event_ready(describe_readiness(engine)));
    else
        mailbox_post_readiness(engine->mailbox, describe_readiness(engine));
    engine->was_ready_in_time |= !engine->has_order_to_go;
}

/* Frees `by_stage`. */
static void post_unsent(struct engine *engine, const struct target_runner *runner,
                        struct unsent *by_stage)
{
    const char *target = runner->client.target->name;
    for (size_t stage = 0; stage < runner->source.plan->stage_count; stage++) {
        if (by_stage[stage].count > 0)
            mailbox_post_event(engine->mailbox, event_unsent(target, stage, &by_stage[stage]));
    }
    free(by_stage);
}

static void recover_runner(struct engine *engine, struct target_runner *runner)
{
    struct unsent *unsent = memory_new(runner->source.plan->stage_count, sizeof *unsent);
    target_runner_recover(runner, unsent);
    post_unsent(engine, runner, unsent);
}

static void on_preflight_done(void *argument, struct target_runner *runner,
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
    if (runner->phase == RUNNER_RETRYING)
        recover_runner(engine, runner);
    else
        runner->phase = RUNNER_READY;
    runner->has_failed_preflight = failure != NULL;
    if (failure)
        runner->preflight_failure = *failure;
    if (is_scheduled || count_runners(engine, RUNNER_PREPARING) == 0)
        report_readiness(engine);
    if (engine->running && runner->phase == RUNNER_READY)
        begin_runner(engine, runner, "a preflight ended");
    begin_running_if_ready(engine);
    schedule_iteration(engine);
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
    engine->wakeup = wakeup_new(&engine->loop, schedule_iteration, engine);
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
    mailbox_listen(engine->mailbox, engine->wakeup);
    follow_orders(engine);
    schedule_iteration(engine);
    engine->preparation = preparation_start(&engine->loop, engine->runners, engine->runner_count,
                                            on_preflight_done, engine);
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
    post_unsent(engine, runner, unsent);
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
                            pacer_next_ns(&runner->pacer, run_time_ns(engine)) == NEVER_NS;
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
    if (engine->running) {
        loop_sampler_sample(&engine->sampler);
        report_strain(engine);
    }
    cancel_requests(engine);
    preparation_free(engine->preparation);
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

/* False if it could not be set up. Otherwise it returns once stop() has given a cause. */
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
        .on_progress = schedule_iteration,
        .owner = engine,
        .between_reads = {start_if_due, engine},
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
