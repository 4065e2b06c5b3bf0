#include "coordinator/analysis/run_facts.h"

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/statistics/figure.h"

static double seconds_in(const json_t *row, const char *column)
{
    return field_or_nan(row, column) / 1e6;
}

static void copy_field(json_t *fields, const json_t *row, const char *key)
{
    json_object_set(fields, key, json_object_get(row, key));
}

/* The plan as it ran, with the models that the servers named. */
static json_t *describe_plan(const json_t *run)
{
    json_t *plan = json_deep_copy(json_object_get(run, "plan"));
    const json_t *first_agent = json_array_get(json_object_get(run, "agents"), 0);
    const json_t *readiness = json_object_get(first_agent, "readiness");
    size_t i = 0;
    json_t *target = NULL;
    json_array_foreach (json_object_get(plan, "targets"), i, target) {
        if (field_is(target, "model", ""))
            field_set_text(target, "model", field_text(json_array_get(readiness, i), "model"));
    }
    return plan;
}

json_t *run_facts_describe(const json_t *run, struct window cut)
{
    json_t *fields = json_object();
    copy_field(fields, run, "id");
    copy_field(fields, run, "name");
    copy_field(fields, run, "state");
    field_set_text_or_null(fields, "reason", field_text(run, "reason"));
    figure_set(fields, "started_at", seconds_in(run, "origin_us"));
    figure_set(fields, "ended_at", seconds_in(run, "ended_at_us"));
    copy_field(fields, run, "shared_with");
    field_set_text_or_null(fields, "schedule",
                           field_text(json_object_get(run, "served"), "schedule"));
    copy_field(fields, run, "spec");
    json_object_set_new(fields, "plan", describe_plan(run));
    if (cut.from_us > 0)
        field_set_number(fields, "from_s", (double)cut.from_us / 1e6);
    if (cut.to_us < INT64_MAX)
        field_set_number(fields, "to_s", (double)cut.to_us / 1e6);
    return fields;
}

static json_t *describe_loop(const json_t *strain)
{
    if (!json_is_object(strain))
        return json_null();
    json_t *loop = json_object();
    figure_set(loop, "cpu", field_number(strain, "cpu"));
    figure_set(loop, "peak_cpu", field_number(strain, "peak_cpu"));
    figure_set(loop, "delay_p99_ms", field_number(strain, "delay_p99_us") / 1000);
    figure_set(loop, "delay_max_ms", field_number(strain, "delay_max_us") / 1000);
    figure_set(loop, "strained_s", seconds_in(strain, "strained_us"));
    figure_set(loop, "watched_s", seconds_in(strain, "watched_us"));
    return loop;
}

/* The records of an agent that is still working may yet come. */
static int64_t missing_records(const json_t *row)
{
    if (field_is(row, "state", "working"))
        return 0;
    return greatest(0, field_integer(row, "started") - field_integer(row, "recorded"));
}

static json_t *describe_agent(const json_t *row)
{
    json_t *agent = json_object();
    copy_field(agent, row, "name");
    copy_field(agent, row, "region");
    copy_field(agent, row, "state");
    copy_field(agent, row, "detail");
    copy_field(agent, row, "clock_offset_ms");
    copy_field(agent, row, "clock_error_ms");
    copy_field(agent, row, "started");
    copy_field(agent, row, "recorded");
    field_set_integer(agent, "missing", missing_records(row));
    figure_set(agent, "ended_after_s", seconds_in(row, "ended_us"));
    json_object_set_new(agent, "loop", describe_loop(json_object_get(row, "strain")));
    return agent;
}

json_t *run_facts_describe_agents(const json_t *run)
{
    json_t *agents = json_array();
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (json_object_get(run, "agents"), i, row)
        json_array_append_new(agents, describe_agent(row));
    return agents;
}
