#include "coordinator/serve/schedule_problems.h"

#include "common/json_fields.h"
#include "common/label.h"

/* A schedule without an SLO is held to fewer failed requests than this. */
static const int64_t NOTABLE_ERROR_PERCENT = 5;

/* One schedule that is being looked at. */
struct inspection {
    struct problems *problems;
    const struct scheduler *scheduler;
    const struct schedule *schedule;
    const struct schedule_alerts *alerts;
};

static enum problem_kind kind_of_status(enum verdict_status status)
{
    if (status == VERDICT_DOWN)
        return PROBLEM_DOWN;
    return status == VERDICT_MISSED ? PROBLEM_MISSED : PROBLEM_NO_DATA;
}

enum problem_kind problem_kind_of_alert(const struct alert *alert)
{
    if (alert->state.status == VERDICT_OK)
        return PROBLEM_RECOVERING;
    switch (alert->kind) {
    case ALERT_SKIPPING:
        return PROBLEM_SKIPPING;
    case ALERT_BUDGET_SPENT:
        return PROBLEM_SPENT;
    case ALERT_CANNOT_RUN:
        return PROBLEM_BROKEN;
    default:
        return kind_of_status(alert->state.status);
    }
}

static struct problem problem_at(const struct inspection *inspection, const struct alert *alert)
{
    bool is_cell = alert->kind == ALERT_CELL;
    return (struct problem){
        .schedule = inspection->schedule->name,
        .target = is_cell ? alert->target : NULL,
        .region = is_cell ? alert->region : NULL,
        .run = alert->run,
    };
}

static void add_alert(const struct inspection *inspection, const struct alert *alert)
{
    struct problem problem = problem_at(inspection, alert);
    problem.kind = problem_kind_of_alert(alert);
    problem.cause = problem.kind == PROBLEM_RECOVERING
                        ? "it is ok again, but not yet for `clear_after` runs in a row"
                        : alert->evidence.cause.text;
    problem.since_us = alert->state.since_us;
    problem.alert = alert->state.is_firing ? PROBLEM_ALERT_FIRING : PROBLEM_ALERT_PENDING;
    problems_add(inspection->problems, problem);
}

enum staleness staleness_of_cell(const struct scheduler *scheduler, const struct schedule *schedule,
                                 const struct alert *cell)
{
    int64_t result_us = cell->state.status == VERDICT_OK
                            ? cell->state.last_ok_us
                            : greatest(cell->state.since_us, cell->observed_at_us);
    if (result_us < schedule->changed_at_us)
        return STALE_BY_CHANGE;
    return scheduler_result_is_stale(scheduler, schedule->name, result_us) ? STALE_BY_SLOT
                                                                           : NOT_STALE;
}

/* For a cell whose latest status is ok. */
static void check_freshness(const struct inspection *inspection, const struct alert *cell)
{
    enum staleness staleness = staleness_of_cell(inspection->scheduler, inspection->schedule, cell);
    struct problem problem = problem_at(inspection, cell);
    problem.kind = PROBLEM_STALE;
    problem.since_us = cell->state.last_ok_us;
    problem.cause = staleness == STALE_BY_CHANGE
                        ? "it was ok then, and its spec has changed since"
                        : "it was ok then, and the slots since have given no result";
    if (staleness != NOT_STALE)
        problems_add(inspection->problems, problem);
}

bool cell_has_unjudged_errors(const struct schedule_alerts *alerts, const struct alert *cell)
{
    return !alerts->has_slo && cell->requests.failed > 0 &&
           100 * cell->requests.failed >= NOTABLE_ERROR_PERCENT * cell->requests.wanted;
}

static void check_errors(const struct inspection *inspection, const struct alert *cell)
{
    if (!cell_has_unjudged_errors(inspection->alerts, cell))
        return;
    struct reason cause;
    reason_set(&cause, "%s of %s requests failed; an SLO such as `errors < 5%%` would alert on it",
               label_count((double)cell->requests.failed).text,
               label_count((double)cell->requests.wanted).text);
    struct problem problem = problem_at(inspection, cell);
    problem.kind = PROBLEM_ERRORS;
    problem.cause = cause.text;
    problems_add(inspection->problems, problem);
}

static void check_past(const struct inspection *inspection, const struct alert *cell)
{
    struct problem problem = problem_at(inspection, cell);
    problem.kind = PROBLEM_NO_PAST;
    problem.cause = "a rule against the usual cannot be judged until this hour has three days";
    if (cell->lacks_past)
        problems_add(inspection->problems, problem);
}

/* A NULL `region` stands for any. */
static bool has_cell(const struct inspection *inspection, const char *target, const char *region)
{
    const GPtrArray *alerts = inspection->alerts->alerts;
    for (guint i = 0; i < alerts->len; i++) {
        const struct alert *alert = alerts->pdata[i];
        if (alert->kind == ALERT_CELL && text_equals(alert->target, target) &&
            (!region || text_equals(alert->region, region)))
            return true;
    }
    return false;
}

static bool has_cells_of_target(const struct inspection *inspection, const char *target)
{
    const char *region = NULL;
    const json_t *weight = NULL;
    json_object_foreach (inspection->schedule->spec.regions, region, weight) {
        if (!has_cell(inspection, target, region))
            return false;
    }
    return has_cell(inspection, target, NULL);
}

static void check_coverage(const struct inspection *inspection)
{
    const struct schedule *schedule = inspection->schedule;
    size_t i = 0;
    const json_t *target = NULL;
    bool is_covered = true;
    json_array_foreach (json_object_get(schedule->spec.plan, "targets"), i, target)
        is_covered = is_covered && has_cells_of_target(inspection, field_text(target, "name"));
    if (is_covered)
        return;
    struct problem problem = {
        .kind = PROBLEM_NO_RESULT,
        .schedule = schedule->name,
        .cause =
            "no run has measured all of its targets and regions; wait for a slot, or run it now",
        .since_us = greatest(schedule->progress.added_at_us, schedule->changed_at_us),
    };
    problems_add(inspection->problems, problem);
}

static void add_pause(const struct inspection *inspection)
{
    struct pause pause = inspection->schedule->progress.pause;
    struct reason cause;
    reason_set(&cause, "it measures nothing and raises no alert until %s",
               pause.until_us == NO_SLOT ? "it is resumed"
                                         : label_time((double)pause.until_us / 1e6).text);
    struct problem problem = {
        .kind = PROBLEM_PAUSED,
        .schedule = inspection->schedule->name,
        .cause = cause.text,
        .since_us = pause.since_us,
    };
    problems_add(inspection->problems, problem);
}

/* Of a schedule that has ended, or has a single slot, only the alerts that fire are news. */
static void inspect(const struct inspection *inspection, bool is_standing)
{
    enum schedule_state state = schedule_state_of(inspection->schedule);
    bool is_measuring = is_standing && state == SCHEDULE_ACTIVE;
    if (state == SCHEDULE_PAUSED) {
        add_pause(inspection);
        return;
    }
    const GPtrArray *alerts = inspection->alerts->alerts;
    for (guint i = 0; i < alerts->len; i++) {
        const struct alert *alert = alerts->pdata[i];
        if (alert->state.is_firing || (is_standing && alert->state.status != VERDICT_OK)) {
            add_alert(inspection, alert);
        } else if (is_measuring && alert->kind == ALERT_CELL) {
            check_freshness(inspection, alert);
            check_errors(inspection, alert);
            check_past(inspection, alert);
        }
    }
    if (is_measuring)
        check_coverage(inspection);
}

bool schedule_is_standing(const struct schedule *schedule, const struct schedule_alerts *alerts)
{
    return !schedule_is_one_off(schedule) && alerts->state != WATCH_ENDED;
}

void schedule_problems_find(struct problems *problems, const struct serve_context *context)
{
    GPtrArray *schedules = scheduler_list(context->scheduler);
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        const struct schedule_alerts *alerts = alerter_find(context->alerter, schedule->name);
        struct inspection inspection = {problems, context->scheduler, schedule, alerts};
        bool is_standing = schedule_is_standing(schedule, alerts);
        problems->schedule_count += is_standing;
        inspect(&inspection, is_standing);
    }
    g_ptr_array_unref(schedules);
    struct problem none = {
        .kind = PROBLEM_NO_SCHEDULE,
        .cause = "no schedule repeats, so nothing is watched; add one",
    };
    if (problems->schedule_count == 0)
        problems_add(problems, none);
}
