#include "coordinator/serve/schedule_cells.h"

#include <math.h>
#include <string.h>

#include "common/json_fields.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/serve/schedule_problems.h"
#include "coordinator/statistics/samples.h"

/* One schedule, while its cells are described. */
struct matrix {
    const struct serve_context *context;
    const struct schedule *schedule;
    const struct schedule_alerts *alerts;
};

/* Whether the schedule does not measure as it should; `*kind` then says why. */
static bool is_interrupted(const struct matrix *matrix, const char *region, enum problem_kind *kind)
{
    enum schedule_state state = schedule_state_of(matrix->schedule);
    if (state == SCHEDULE_PAUSED)
        *kind = PROBLEM_PAUSED;
    else if (state == SCHEDULE_BROKEN)
        *kind = PROBLEM_BROKEN;
    else if (state == SCHEDULE_SPENT)
        *kind = PROBLEM_SPENT;
    else if (!known_agents_has_connected(matrix->context->known_agents, region))
        *kind = PROBLEM_NO_AGENT;
    else if (schedule_alerts_is_skipping(matrix->alerts))
        *kind = PROBLEM_SKIPPING;
    else
        return false;
    return true;
}

static void set_problem(json_t *fields, enum problem_kind kind, bool is_current)
{
    field_set_text(fields, "status", problem_kind_name(kind));
    field_set_text(fields, "label", problem_kind_label(kind));
    field_set_flag(fields, "is_current", is_current);
}

static void set_ok(json_t *fields)
{
    field_set_text(fields, "status", verdict_status_name(VERDICT_OK));
    field_set_text(fields, "label", verdict_status_name(VERDICT_OK));
    field_set_flag(fields, "is_current", true);
}

/* `cell` is NULL if it has had no result. */
static void set_status(json_t *fields, const struct matrix *matrix, const char *region,
                       const struct alert *cell)
{
    enum problem_kind interruption = PROBLEM_STALE;
    if (is_interrupted(matrix, region, &interruption))
        set_problem(fields, interruption, false);
    else if (!cell)
        set_problem(fields, PROBLEM_NO_RESULT, false);
    else if (staleness_of_cell(matrix->context->scheduler, matrix->schedule, cell) != NOT_STALE)
        set_problem(fields, PROBLEM_STALE, false);
    else if (cell->state.status != VERDICT_OK || cell->state.is_firing)
        set_problem(fields, problem_kind_of_alert(cell), true);
    else if (cell_has_unjudged_errors(matrix->alerts, cell))
        set_problem(fields, PROBLEM_ERRORS, true);
    else if (cell->lacks_past)
        set_problem(fields, PROBLEM_NO_PAST, true);
    else
        set_ok(fields);
}

static json_t *describe_latency(const struct cell_latency *latency)
{
    if (latency->count == 0)
        return json_null();
    json_t *fields = json_object();
    field_set_text(fields, "metric", latency->is_end_to_end ? "e2e" : "ttft");
    field_set_integer(fields, "count", latency->count);
    field_set_number(fields, "p50_ms", rounded_to_thousandths(latency->p50_ms));
    field_set_number(fields, "p95_ms", rounded_to_thousandths(latency->p95_ms));
    return fields;
}

static json_t *describe_requests(struct cell_requests requests)
{
    if (requests.wanted == 0)
        return json_null();
    return json_pack("{sI sI}", "count", (json_int_t)requests.wanted, "failed",
                     (json_int_t)requests.failed);
}

static json_t *describe_miss(const struct alert *cell)
{
    const struct evidence *evidence = &cell->evidence;
    if (cell->state.status != VERDICT_MISSED || !evidence->rule[0])
        return json_null();
    json_t *fields = json_object();
    field_set_text(fields, "rule", evidence->rule);
    field_set_number(fields, "value", evidence->value);
    field_set_number(fields, "bound", evidence->bound);
    field_set_text(fields, "unit", evidence->unit);
    return fields;
}

static json_t *describe_result(const struct alert *cell)
{
    json_t *fields = json_object();
    field_set_text(fields, "status", verdict_status_name(cell->state.status));
    field_set_number(fields, "at", cell->observed_at_us ? (double)cell->observed_at_us / 1e6 : NAN);
    json_object_set_new(fields, "run", cell->run ? json_integer(cell->run) : json_null());
    json_object_set_new(fields, "latency", describe_latency(&cell->latency));
    json_object_set_new(fields, "requests", describe_requests(cell->requests));
    json_object_set_new(fields, "miss", describe_miss(cell));
    return fields;
}

static json_t *describe_cell(const struct matrix *matrix, const char *target, const char *region)
{
    const struct alert *cell = schedule_alerts_find_cell(matrix->alerts, target, region);
    json_t *fields = json_pack("{ss ss}", "target", target, "region", region);
    set_status(fields, matrix, region, cell);
    json_object_set_new(fields, "latest", cell ? describe_result(cell) : json_null());
    return fields;
}

static void add_once(GPtrArray *names, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (char *)name);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Those that the spec names, and those that were measured. The names are borrowed. */
static void list_axes(const struct matrix *matrix, GPtrArray *targets, GPtrArray *regions)
{
    size_t index = 0;
    const char *region = NULL;
    const json_t *value = NULL;
    json_array_foreach (json_object_get(matrix->schedule->spec.plan, "targets"), index, value)
        add_once(targets, field_text(value, "name"));
    json_object_foreach (matrix->schedule->spec.regions, region, value)
        add_once(regions, region);
    for (guint i = 0; i < matrix->alerts->alerts->len; i++) {
        const struct alert *alert = matrix->alerts->alerts->pdata[i];
        if (alert->kind != ALERT_CELL)
            continue;
        add_once(targets, alert->target);
        add_once(regions, alert->region);
    }
    g_ptr_array_sort(regions, compare_names);
}

static json_t *describe_matrix(const struct matrix *matrix)
{
    GPtrArray *targets = g_ptr_array_new();
    GPtrArray *regions = g_ptr_array_new();
    json_t *cells = json_array();
    list_axes(matrix, targets, regions);
    for (guint row = 0; row < targets->len; row++) {
        for (guint column = 0; column < regions->len; column++)
            json_array_append_new(
                cells, describe_cell(matrix, targets->pdata[row], regions->pdata[column]));
    }
    g_ptr_array_unref(targets);
    g_ptr_array_unref(regions);
    const struct timetable *timetable = matrix->schedule->timetable;
    return json_pack("{ss ss so}", "name", matrix->schedule->name, "when",
                     timetable ? timetable_text(timetable) : "", "cells", cells);
}

json_t *schedule_cells_describe(const struct serve_context *context)
{
    GPtrArray *schedules = scheduler_list(context->scheduler);
    json_t *described = json_array();
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        struct matrix matrix = {context, schedule, alerter_find(context->alerter, schedule->name)};
        if (schedule_is_standing(schedule, matrix.alerts))
            json_array_append_new(described, describe_matrix(&matrix));
    }
    g_ptr_array_unref(schedules);
    return described;
}
