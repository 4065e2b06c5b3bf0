#include "coordinator/report/comparison_json.h"

#include "coordinator/report/json_mapper.h"

enum {
    COMPARISON_FORMAT = 1
};

static void map_identity(struct json_mapper *parent, const char *key, struct run_identity *run)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer_or_null(&mapper, "id", &run->id, &run->has_id);
    map_text(&mapper, "name", &run->name);
    map_number(&mapper, "started_at", &run->started_at);
}

static void map_difference(struct json_mapper *mapper, struct difference *difference)
{
    map_text(mapper, "target", &difference->target);
    map_text(mapper, "region", &difference->region);
    map_number(mapper, "before", &difference->before);
    map_number(mapper, "after", &difference->after);
    map_number(mapper, "change", &difference->change);
    map_bounds(mapper, "change_ci", &difference->change_bounds);
}

static void map_change(struct json_mapper *parent, const char *key, struct metric_change *change)
{
    struct json_mapper mapper = map_object(parent, key);
    map_difference(&mapper, &change->difference);
    map_text(&mapper, "metric", &change->metric);
    map_text(&mapper, "statistic", &change->statistic);
    map_text(&mapper, "verdict", &change->kind);
}

static void map_gate(struct json_mapper *parent, const char *key, struct gate_result *gate)
{
    struct json_mapper mapper = map_object(parent, key);
    map_difference(&mapper, &gate->difference);
    map_text(&mapper, "rule", &gate->rule);
    map_flag(&mapper, "passed", &gate->passed);
    map_optional_text(&mapper, "reason", &gate->reason);
}

static void map_comparison(struct json_mapper *mapper, struct comparison *comparison)
{
    int64_t format = COMPARISON_FORMAT;
    map_integer(mapper, "format", &format);
    map_identity(mapper, "before", &comparison->before);
    map_identity(mapper, "after", &comparison->after);
    MAP_ARRAY(mapper, "warnings", comparison->warnings, comparison->warning_count, map_text);
    MAP_ARRAY(mapper, "changes", comparison->changes, comparison->change_count, map_change);
    MAP_ARRAY(mapper, "gates", comparison->gates, comparison->gate_count, map_gate);
}

json_t *comparison_to_json(const struct comparison *comparison)
{
    struct json_mapper mapper = json_mapper_to_write(NULL);
    map_comparison(&mapper, (struct comparison *)comparison);
    return mapper.json;
}

void comparison_from_json(struct comparison *comparison, const json_t *json)
{
    *comparison = (struct comparison){0};
    struct json_mapper mapper = json_mapper_to_read(json, &comparison->arena);
    map_comparison(&mapper, comparison);
}
