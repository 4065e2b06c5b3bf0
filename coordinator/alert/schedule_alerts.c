#include "coordinator/alert/schedule_alerts.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"

/* A schedule keeps skipping once it has skipped this many slots, over at least this long. */
static const int64_t LEAST_SKIPS = 3;
static const int64_t LEAST_SKIPPING_US = 10 * SECOND_US;

/* Nothing can clear the alert of a schedule that has ended. It fires this long, so that one from
 * the last run still reaches someone. */
static const int64_t FIRING_AFTER_END_US = 3600 * SECOND_US;

static const struct alert_rules AT_ONCE = {.after = 1, .clear_after = 1, .regions = 1};

const char *const ALERT_KIND_NAMES[] = {
    [ALERT_CELL] = "probe",
    [ALERT_NO_REGIONS] = "no_regions",
    [ALERT_SKIPPING] = "skipping",
    [ALERT_BUDGET_SPENT] = "budget_spent",
    [ALERT_CANNOT_RUN] = "cannot_run",
    NULL,
};

struct schedule_alerts *schedule_alerts_new(const char *name)
{
    struct schedule_alerts *alerts = memory_new(1, sizeof *alerts);
    text_clean(alerts->name, sizeof alerts->name, name);
    alerts->alerts = g_ptr_array_new_with_free_func(free);
    alerts->notices = g_array_new(false, false, sizeof(struct notice));
    alerts->rules = AT_ONCE;
    return alerts;
}

void schedule_alerts_free(struct schedule_alerts *alerts)
{
    g_ptr_array_unref(alerts->alerts);
    g_array_unref(alerts->notices);
    json_decref(alerts->targets);
    json_decref(alerts->regions);
    free(alerts);
}

size_t schedule_alerts_count_firing(const struct schedule_alerts *alerts)
{
    size_t count = 0;
    for (guint i = 0; i < alerts->alerts->len; i++) {
        const struct alert *alert = alerts->alerts->pdata[i];
        count += alert->state.is_firing;
    }
    return count;
}

static struct alert *find_alert(const struct schedule_alerts *alerts, enum alert_kind kind,
                                const char *target, const char *region)
{
    for (guint i = 0; i < alerts->alerts->len; i++) {
        struct alert *alert = alerts->alerts->pdata[i];
        if (alert->kind == kind && text_equals(alert->target, target) &&
            text_equals(alert->region, region))
            return alert;
    }
    return NULL;
}

const struct alert *schedule_alerts_find_cell(const struct schedule_alerts *alerts,
                                              const char *target, const char *region)
{
    return find_alert(alerts, ALERT_CELL, target, region);
}

bool schedule_alerts_is_skipping(const struct schedule_alerts *alerts)
{
    const struct alert *alert = find_alert(alerts, ALERT_SKIPPING, "", "");
    return alert && alert->state.status != VERDICT_OK;
}

static struct alert *find_or_add_alert(struct schedule_alerts *alerts, enum alert_kind kind,
                                       const char *target, const char *region)
{
    struct alert *alert = find_alert(alerts, kind, target, region);
    if (alert)
        return alert;
    alert = memory_new(1, sizeof *alert);
    alert->kind = kind;
    text_clean(alert->target, sizeof alert->target, target);
    text_clean(alert->region, sizeof alert->region, region);
    g_ptr_array_add(alerts->alerts, alert);
    return alert;
}

static void add_notice(struct schedule_alerts *alerts, enum alert_event event,
                       enum verdict_status status_told_before, const struct alert *alert)
{
    if (event == ALERT_NO_EVENT)
        return;
    struct notice notice = {event, status_told_before, *alert};
    g_array_append_val(alerts->notices, notice);
}

static void close_alert(struct schedule_alerts *alerts, struct alert *alert)
{
    enum alert_event event = alert_state_close(&alert->state);
    add_notice(alerts, event, alert->state.told_status, alert);
}

/* A run of a paused schedule still gives a status, and counts towards no alert. */
static void decide(struct schedule_alerts *alerts, struct alert *alert, bool may_fire,
                   int64_t now_us)
{
    if (alerts->state == WATCH_PAUSED) {
        close_alert(alerts, alert);
        return;
    }
    enum verdict_status told_before = alert->state.told_status;
    enum alert_event event = alert_state_decide(&alert->state, &alerts->rules, may_fire, now_us);
    if (event == ALERT_FIRED && schedule_alerts_count_firing(alerts) == 1)
        alerts->reminded_at_us = now_us;
    add_notice(alerts, event, told_before, alert);
}

static void observe_no_data(struct alert *alert, const struct alert_rules *rules, int64_t run,
                            const char *cause, int64_t now_us)
{
    alert_state_observe(&alert->state, rules, VERDICT_NO_DATA, now_us);
    alert->run = run;
    alert->latency = (struct cell_latency){0};
    alert->requests = (struct cell_requests){0};
    alert->observed_at_us = now_us;
    alert->evidence = (struct evidence){0};
    reason_set(&alert->evidence.cause, "%s", cause);
}

/* The schedule's own problems. One is listed only while it lasts or fires. */

static void raise_problem(struct schedule_alerts *alerts, enum alert_kind kind,
                          const struct alert_rules *rules, const char *cause, int64_t now_us)
{
    struct alert *alert = find_or_add_alert(alerts, kind, "", "");
    observe_no_data(alert, rules, 0, cause, now_us);
    bool is_too_soon = kind == ALERT_SKIPPING && !alerts->is_one_off &&
                       now_us - alert->state.since_us < LEAST_SKIPPING_US;
    decide(alerts, alert, !is_too_soon, now_us);
}

static void clear_problem(struct schedule_alerts *alerts, enum alert_kind kind,
                          const struct alert_rules *rules, int64_t now_us)
{
    struct alert *alert = find_alert(alerts, kind, "", "");
    if (!alert)
        return;
    alert_state_observe(&alert->state, rules, VERDICT_OK, now_us);
    alert->evidence = (struct evidence){0};
    decide(alerts, alert, false, now_us);
    if (!alert->state.is_firing)
        g_ptr_array_remove(alerts->alerts, alert);
}

void schedule_alerts_add_skip(struct schedule_alerts *alerts, const char *cause, int64_t now_us)
{
    struct alert_rules rules = alerts->rules;
    if (!alerts->is_one_off)
        rules.after = MAX(rules.after, LEAST_SKIPS);
    alerts->skipped_since_last_run = true;
    raise_problem(alerts, ALERT_SKIPPING, &rules, cause, now_us);
}

/* What the schedule is. */

static bool is_in_spec(const struct schedule_alerts *alerts, const char *target, const char *region)
{
    return (!alerts->targets || json_object_get(alerts->targets, target)) &&
           (!alerts->regions || json_object_get(alerts->regions, region));
}

static void read_spec(struct schedule_alerts *alerts, const struct spec *spec)
{
    size_t i = 0;
    const json_t *target = NULL;
    json_decref(alerts->targets);
    json_decref(alerts->regions);
    alerts->targets = json_object();
    json_array_foreach (json_object_get(spec->plan, "targets"), i, target)
        field_set_flag(alerts->targets, field_text(target, "name"), true);
    alerts->regions = json_deep_copy(spec->regions);
    alerts->has_slo = json_array_size(json_object_get(spec->plan, "slo")) > 0;
    alerts->rules = spec->alerts;
    if (alerts->is_one_off)
        alerts->rules.after = 1;
}

static void close_unwatched(struct schedule_alerts *alerts)
{
    bool closes_all = alerts->state == WATCH_PAUSED || alerts->state == WATCH_REMOVED;
    for (guint i = 0; i < alerts->alerts->len;) {
        struct alert *alert = alerts->alerts->pdata[i];
        bool is_dropped = alert->kind == ALERT_CELL
                              ? !is_in_spec(alerts, alert->target, alert->region)
                              : closes_all;
        if (closes_all || is_dropped)
            close_alert(alerts, alert);
        if (is_dropped)
            g_ptr_array_remove_index(alerts->alerts, i);
        else
            i++;
    }
}

void schedule_alerts_watch(struct schedule_alerts *alerts, const struct watched_schedule *schedule,
                           int64_t now_us)
{
    alerts->state = schedule->state;
    alerts->is_one_off = schedule->is_one_off;
    if (schedule->spec)
        read_spec(alerts, schedule->spec);
    close_unwatched(alerts);
    if (schedule->state == WATCH_BROKEN)
        raise_problem(alerts, ALERT_CANNOT_RUN, &AT_ONCE, schedule->problem, now_us);
    else if (schedule->spec)
        clear_problem(alerts, ALERT_CANNOT_RUN, &AT_ONCE, now_us);
    if (schedule->state == WATCH_SPENT)
        raise_problem(alerts, ALERT_BUDGET_SPENT, &AT_ONCE, schedule->problem, now_us);
    else if (schedule->state == WATCH_ACTIVE)
        clear_problem(alerts, ALERT_BUDGET_SPENT, &AT_ONCE, now_us);
}

/* What its slots show. */

/* A fleet with fewer regions than the rule asks for alerts when all of them agree. */
static bool enough_regions_agree(const struct schedule_alerts *alerts, const char *target)
{
    int64_t regions = 0;
    int64_t agreeing = 0;
    for (guint i = 0; i < alerts->alerts->len; i++) {
        const struct alert *alert = alerts->alerts->pdata[i];
        if (alert->kind != ALERT_CELL || !text_equals(alert->target, target))
            continue;
        regions++;
        agreeing += alert_state_agrees(&alert->state);
    }
    return agreeing >= MIN(alerts->rules.regions, regions);
}

static void decide_cells(struct schedule_alerts *alerts, int64_t now_us)
{
    for (guint i = 0; i < alerts->alerts->len; i++) {
        struct alert *alert = alerts->alerts->pdata[i];
        if (alert->kind != ALERT_CELL)
            continue;
        bool may_fire =
            alert_state_agrees(&alert->state) && enough_regions_agree(alerts, alert->target);
        decide(alerts, alert, may_fire, now_us);
    }
}

static void add_named_cells(struct schedule_alerts *alerts)
{
    const char *target = NULL;
    const char *region = NULL;
    json_t *value = NULL;
    json_object_foreach (alerts->targets, target, value) {
        json_object_foreach (alerts->regions, region, value)
            find_or_add_alert(alerts, ALERT_CELL, target, region);
    }
}

/* False if the run has been counted, as when `serve` stopped before it could close the slot. */
static bool take_run(struct schedule_alerts *alerts, int64_t run)
{
    bool is_new = run != alerts->last_run;
    alerts->last_run = run;
    return is_new;
}

void schedule_alerts_add_no_data(struct schedule_alerts *alerts, int64_t run, const char *cause,
                                 int64_t now_us)
{
    bool has_cells = false;
    if (alerts->is_slot_interrupted || (run != 0 && !take_run(alerts, run)))
        return;
    add_named_cells(alerts);
    for (guint i = 0; i < alerts->alerts->len; i++) {
        struct alert *alert = alerts->alerts->pdata[i];
        if (alert->kind != ALERT_CELL)
            continue;
        has_cells = true;
        observe_no_data(alert, &alerts->rules, run, cause, now_us);
    }
    if (has_cells)
        decide_cells(alerts, now_us);
    else
        raise_problem(alerts, ALERT_NO_REGIONS, &alerts->rules, cause, now_us);
}

/* Whether it lacks data only because `serve` or an agent was restarted. */
static bool is_excused(const struct schedule_alerts *alerts, const struct cell_assessment *cell)
{
    if (!cell)
        return alerts->is_slot_interrupted;
    return cell->status == VERDICT_NO_DATA && (alerts->is_slot_interrupted || cell->was_restarted);
}

/* `cell` is NULL if the run lacks it. */
static void observe_cell(struct schedule_alerts *alerts, struct alert *alert,
                         const struct cell_assessment *cell, int64_t now_us)
{
    if (is_excused(alerts, cell))
        return;
    if (!cell) {
        observe_no_data(alert, &alerts->rules, alerts->last_run, NO_AGENT_CAUSE, now_us);
        return;
    }
    bool is_in_doubt = alert->state.is_failing || alert->state.runs_not_ok > 0;
    bool may_hide_miss =
        cell->lost_an_agent || (cell->lacks_past && alert->evidence.is_against_usual);
    if (cell->status == VERDICT_OK && may_hide_miss && is_in_doubt)
        return;
    alert_state_observe(&alert->state, &alerts->rules, cell->status, now_us);
    alert->evidence = cell->evidence;
    alert->lacks_past = cell->lacks_past;
    alert->latency = cell->latency;
    alert->requests = cell->requests;
    alert->observed_at_us = cell->started_at_us;
    alert->run = alerts->last_run;
}

static const struct cell_assessment *find_cell(const GArray *cells, const struct alert *alert)
{
    for (guint i = 0; i < cells->len; i++) {
        const struct cell_assessment *cell = &g_array_index(cells, struct cell_assessment, i);
        if (text_equals(cell->target, alert->target) && text_equals(cell->region, alert->region))
            return cell;
    }
    return NULL;
}

static bool is_miss(enum verdict_status status)
{
    return status == VERDICT_MISSED || status == VERDICT_DOWN;
}

/* Takes the cells that miss now to be the ones that 0.1.0 told of, or else every cell. So the miss
 * is not told twice, and its end is told. */
static void adopt_earlier_miss(struct schedule_alerts *alerts, const GArray *cells, int64_t now_us)
{
    bool any_misses = false;
    for (guint i = 0; i < cells->len; i++)
        any_misses |= is_miss(g_array_index(cells, struct cell_assessment, i).status);
    for (guint i = 0; i < cells->len; i++) {
        const struct cell_assessment *cell = &g_array_index(cells, struct cell_assessment, i);
        struct alert *alert = find_alert(alerts, ALERT_CELL, cell->target, cell->region);
        if (!alert || (any_misses && !is_miss(cell->status)))
            continue;
        alert->state.is_failing = true;
        alert->state.is_firing = true;
        alert->state.fired_at_us = now_us;
        alert->state.told_status = any_misses ? cell->status : VERDICT_MISSED;
        alert->state.status = alert->state.told_status;
        alert->state.since_us = now_us;
    }
    alerts->reminded_at_us = now_us;
    alerts->missed_before_upgrade = false;
}

/* A run that began before its schedule was replaced may have cells that the spec has dropped, and
 * lack targets that it has gained. */
static void add_measured_cells(struct schedule_alerts *alerts, const GArray *cells)
{
    for (guint i = 0; i < cells->len; i++) {
        const struct cell_assessment *cell = &g_array_index(cells, struct cell_assessment, i);
        if (is_in_spec(alerts, cell->target, cell->region) && !is_excused(alerts, cell))
            find_or_add_alert(alerts, ALERT_CELL, cell->target, cell->region);
    }
}

static bool covers_known_cells(const struct schedule_alerts *alerts, const GArray *cells)
{
    for (guint i = 0; i < alerts->alerts->len; i++) {
        const struct alert *alert = alerts->alerts->pdata[i];
        if (alert->kind == ALERT_CELL && !find_cell(cells, alert))
            return false;
    }
    return true;
}

bool schedule_alerts_add_run(struct schedule_alerts *alerts, int64_t run, const GArray *cells,
                             int64_t now_us)
{
    if (!take_run(alerts, run))
        return covers_known_cells(alerts, cells);
    add_measured_cells(alerts, cells);
    if (alerts->missed_before_upgrade && alerts->alerts->len > 0)
        adopt_earlier_miss(alerts, cells, now_us);
    for (guint i = 0; i < alerts->alerts->len; i++) {
        struct alert *alert = alerts->alerts->pdata[i];
        if (alert->kind == ALERT_CELL)
            observe_cell(alerts, alert, find_cell(cells, alert), now_us);
    }
    decide_cells(alerts, now_us);
    clear_problem(alerts, ALERT_NO_REGIONS, &AT_ONCE, now_us);
    /* A run that made the next slot skip is part of the problem. */
    if (!alerts->skipped_since_last_run)
        clear_problem(alerts, ALERT_SKIPPING, &alerts->rules, now_us);
    alerts->skipped_since_last_run = false;
    return covers_known_cells(alerts, cells);
}

void schedule_alerts_tick(struct schedule_alerts *alerts, int64_t now_us)
{
    int64_t remind_us = alerts->rules.remind_ns / MICROSECOND_NS;
    bool has_ended = alerts->state == WATCH_ENDED;
    bool reminds = !has_ended && remind_us > 0 && now_us - alerts->reminded_at_us >= remind_us;
    for (guint i = 0; i < alerts->alerts->len; i++) {
        struct alert *alert = alerts->alerts->pdata[i];
        if (!alert->state.is_firing)
            continue;
        if (has_ended && now_us - alert->state.fired_at_us >= FIRING_AFTER_END_US) {
            close_alert(alerts, alert);
        } else if (reminds) {
            add_notice(alerts, ALERT_REMINDER, alert->state.told_status, alert);
            alerts->reminded_at_us = now_us;
        }
    }
}
