#include "coordinator/serve/alerting.h"

#include "common/label.h"

/* A slot that has had no agent for this long counts as one with no data, though it goes on waiting
 * until its deadline. It is time enough for an agent to restart and dial in. */
static const int64_t AGENT_GRACE_NS = 10 * SECOND_NS;

static bool is_one_off(const struct schedule *schedule)
{
    return schedule->timetable && timetable_slots_per_day(schedule->timetable) == 0;
}

/* A budget that ran out with the last slot, or a key that went missing after it, is no problem. */
static bool has_ended(const struct serve_context *context, const struct schedule *schedule)
{
    return schedule->timetable &&
           timetable_next(schedule->timetable, schedule->progress.reached_us) == NO_SLOT &&
           !scheduler_has_open_slot(context->scheduler, schedule->name);
}

static enum watch_state watch_state_of(const struct serve_context *context,
                                       const struct schedule *schedule)
{
    enum schedule_state state = schedule_state_of(schedule);
    if (state == SCHEDULE_PAUSED)
        return WATCH_PAUSED;
    if (has_ended(context, schedule))
        return WATCH_ENDED;
    if (state == SCHEDULE_BROKEN)
        return WATCH_BROKEN;
    return state == SCHEDULE_SPENT ? WATCH_SPENT : WATCH_ACTIVE;
}

static void describe_budget(struct reason *text, const struct schedule *schedule)
{
    const struct schedule_rules *rules = timetable_rules(schedule->timetable);
    const struct spending *spent = &schedule->progress.spent;
    reason_set(text, "%s", skip_text((struct skip){.reason = SKIP_BUDGET_SPENT}));
    if (rules->token_budget > 0)
        reason_set(text, "%s; it has used %s of %s tokens", text->text,
                   label_count(spent->tokens).text, label_count(rules->token_budget).text);
    if (rules->cost_budget > 0)
        reason_set(text, "%s; it has cost %g of %g", text->text, spent->cost, rules->cost_budget);
}

static void on_change(void *owner, const struct schedule *schedule)
{
    struct serve_context *context = owner;
    struct reason problem = schedule->problem;
    struct watched_schedule watched = {
        .state = watch_state_of(context, schedule),
        .problem = problem.text,
        .spec = reason_is_set(&schedule->problem) ? NULL : &schedule->spec,
        .is_one_off = is_one_off(schedule),
    };
    if (watched.state == WATCH_SPENT)
        describe_budget(&problem, schedule);
    struct schedule_alerts *alerts = alerter_open(context->alerter, schedule->name);
    if (!scheduler_has_open_slot(context->scheduler, schedule->name))
        alerts->is_slot_interrupted = false;
    schedule_alerts_watch(alerts, &watched, clock_wall_us());
    alerter_publish(context->alerter, alerts);
}

static void on_remove(void *owner, const char *name)
{
    struct serve_context *context = owner;
    struct schedule_alerts *alerts = alerter_open(context->alerter, name);
    struct watched_schedule removed = {.state = WATCH_REMOVED};
    schedule_alerts_watch(alerts, &removed, clock_wall_us());
    alerter_publish(context->alerter, alerts);
}

static json_t *list_regions(void *owner, const struct schedule *schedule)
{
    struct serve_context *context = owner;
    const GPtrArray *alerts = alerter_open(context->alerter, schedule->name)->alerts;
    json_t *regions = json_object();
    for (guint i = 0; i < alerts->len; i++) {
        const struct alert *alert = alerts->pdata[i];
        if (alert->kind == ALERT_CELL)
            json_object_set_new(regions, alert->region, json_true());
    }
    return regions;
}

static void add_no_data(struct serve_context *context, const struct schedule *schedule, int64_t run,
                        const char *cause)
{
    struct schedule_alerts *alerts = alerter_open(context->alerter, schedule->name);
    schedule_alerts_add_no_data(alerts, run, cause, clock_wall_us());
    alerter_publish(context->alerter, alerts);
}

static void add_skip(struct serve_context *context, const struct schedule *schedule,
                     const char *cause)
{
    struct schedule_alerts *alerts = alerter_open(context->alerter, schedule->name);
    schedule_alerts_add_skip(alerts, cause, clock_wall_us());
    alerter_publish(context->alerter, alerts);
}

static bool is_in_grace(const struct run_job *job)
{
    return clock_monotonic_ns() - job->quorum.began_ns < AGENT_GRACE_NS;
}

static bool on_wait(void *owner, const struct schedule *schedule, const struct run_job *job)
{
    if (!job->is_short_of_agents || is_in_grace(job))
        return false;
    add_no_data(owner, schedule, 0, NO_AGENT_CAUSE);
    return true;
}

static void on_give_up(void *owner, const struct schedule *schedule,
                       const struct stop_reason *reason, bool was_noted)
{
    if (was_noted || reason->cause == STOP_CAUSE_BY_HAND)
        return;
    if (reason->cause == STOP_CAUSE_TOO_FEW_AGENTS)
        add_no_data(owner, schedule, 0, NO_AGENT_CAUSE);
    else
        add_skip(owner, schedule, reason->text);
}

static void skip_behind_waiting_job(struct serve_context *context, const struct schedule *schedule,
                                    const struct run_job *job, struct skip skip)
{
    if (is_in_grace(job))
        return;
    if (job->is_short_of_agents) {
        add_no_data(context, schedule, 0, NO_AGENT_CAUSE);
        return;
    }
    struct reason cause;
    reason_set(&cause, "%s%s%s", skip_text(skip), reason_is_set(&job->waiting_reason) ? ": " : "",
               job->waiting_reason.text);
    add_skip(context, schedule, cause.text);
}

/* A run whose agents have all died stays open for as long as their leases last. */
static void skip_behind_running_job(struct serve_context *context, const struct schedule *schedule,
                                    struct skip skip)
{
    struct reason cause;
    reason_set(&cause, "%s%s", skip_text(skip),
               hub_next_agent(context->hub, NULL) ? "" : ", and no agent is connected");
    add_skip(context, schedule, cause.text);
}

static void on_skip(void *owner, const struct schedule *schedule, struct skip skip,
                    const struct run_job *job)
{
    /* A spent budget and a broken schedule have alerts of their own, and downtime is over. */
    bool is_exempt = skip.reason == SKIP_BUDGET_SPENT || skip.reason == SKIP_SCHEDULE_BROKEN ||
                     skip.reason == SKIP_SERVE_NOT_RUNNING;
    if (job && !job->has_begun)
        skip_behind_waiting_job(owner, schedule, job, skip);
    else if (skip.reason == SKIP_PREVIOUS_RUN_GOING)
        skip_behind_running_job(owner, schedule, skip);
    else if (!is_exempt || (is_one_off(schedule) && skip.reason != SKIP_SCHEDULE_BROKEN))
        add_skip(owner, schedule, skip_text(skip));
}

static enum slot_slo on_run(void *owner, const struct schedule *schedule,
                            const struct assessment *run)
{
    struct serve_context *context = owner;
    bool had_no_budget = run->preflight_limit != LIMIT_NONE && !is_one_off(schedule) &&
                         schedule_state_of(schedule) == SCHEDULE_SPENT;
    if (run->was_stopped_by_hand || had_no_budget)
        return run->slo;
    if (!run->cells || run->cells->len == 0) {
        add_no_data(context, schedule, run->run, run->reason.text);
        return run->slo;
    }
    struct schedule_alerts *alerts = alerter_open(context->alerter, schedule->name);
    bool is_whole = schedule_alerts_add_run(alerts, run->run, run->cells, clock_wall_us());
    alerter_publish(context->alerter, alerts);
    return run->slo == SLOT_SLO_MET && !is_whole ? SLOT_SLO_UNKNOWN : run->slo;
}

const struct schedule_observer ALERTING_OBSERVER = {
    .on_change = on_change,
    .on_remove = on_remove,
    .list_regions = list_regions,
    .on_wait = on_wait,
    .on_give_up = on_give_up,
    .on_skip = on_skip,
    .on_run = on_run,
};

/* Nobody can browse to the address that stands for every interface. */
static void choose_base_url(struct buffer *url, const struct alert_settings *settings,
                            const char *listening_url)
{
    buffer_append_text(url, settings->public_url ? settings->public_url : listening_url);
    if (settings->public_url)
        return;
    char *own_name = g_strdup_printf("//%s:", g_get_host_name());
    text_replace(url, "//0.0.0.0:", own_name);
    text_replace(url, "//[::]:", own_name);
    g_free(own_name);
}

void alerting_start(struct serve_context *context, const struct alert_settings *settings,
                    const char *listening_url)
{
    struct buffer url = {0};
    choose_base_url(&url, settings, listening_url);
    alerter_start(context->alerter, (struct links){buffer_text(&url)});
    buffer_fini(&url);

    GPtrArray *stored = alerter_list(context->alerter);
    for (guint i = 0; i < stored->len; i++) {
        const struct schedule_alerts *alerts = stored->pdata[i];
        if (!scheduler_find(context->scheduler, alerts->name))
            on_remove(context, alerts->name);
    }
    g_ptr_array_unref(stored);

    GPtrArray *schedules = scheduler_list(context->scheduler);
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        alerter_open(context->alerter, schedule->name)->is_slot_interrupted =
            scheduler_has_open_slot(context->scheduler, schedule->name);
        on_change(context, schedule);
    }
    g_ptr_array_unref(schedules);
}
