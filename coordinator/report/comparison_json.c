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
    map_text(&mapper, "title", &run->title);
    map_json(&mapper, "labels", &run->labels);
    map_text_or_null(&mapper, "parameter", &run->parameter);
    map_json(&mapper, "slo", &run->slo);
}

/* The first two are also `before` and `after`, which is all that an older version has. */
static void map_runs(struct json_mapper *mapper, struct comparison *comparison)
{
    MAP_ARRAY(mapper, "runs", comparison->runs, comparison->run_count, map_identity);
    if (comparison->run_count < 2) {
        comparison->run_count = 2;
        comparison->runs = arena_allocate(&comparison->arena, 2, sizeof *comparison->runs);
    }
    map_identity(mapper, "before", &comparison->runs[0]);
    map_identity(mapper, "after", &comparison->runs[1]);
}

static void map_difference(struct json_mapper *mapper, struct difference *difference)
{
    map_integer(mapper, "run", &difference->run);
    map_number(mapper, "step", &difference->step);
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
    map_optional_text(&mapper, "figure", &gate->figure);
    map_flag(&mapper, "passed", &gate->passed);
    map_optional_text(&mapper, "reason", &gate->reason);
}

static void map_figure(struct json_mapper *parent, const char *key, struct figure_change *change)
{
    struct json_mapper mapper = map_object(parent, key);
    map_difference(&mapper, &change->difference);
    map_text(&mapper, "figure", &change->figure);
    map_text(&mapper, "title", &change->title);
    map_text(&mapper, "verdict", &change->kind);
}

static void map_step(struct json_mapper *parent, const char *key, struct compared_step *step)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer_or_null(&mapper, "id", &step->id, &step->has_id);
    map_number(&mapper, "value", &step->value);
    map_number(&mapper, "load", &step->load);
    map_text(&mapper, "outcome", &step->outcome);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        map_number(&mapper, FIGURES[i].key, &step->figures[i]);
}

static void map_series(struct json_mapper *parent, const char *key, struct compared_series *series)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "run", &series->run);
    map_text(&mapper, "target", &series->target);
    map_text_or_null(&mapper, "currency", &series->currency);
    map_text_or_null(&mapper, "load_name", &series->load_name);
    map_number(&mapper, "best", &series->best);
    struct json_mapper bounds = map_object(&mapper, "slo_bounds");
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        map_optional_number(&bounds, FIGURES[i].key, &series->slo_bounds[i]);
    MAP_ARRAY(&mapper, "steps", series->steps, series->step_count, map_step);
}

static void map_statement(struct json_mapper *parent, const char *key, struct statement *statement)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "label", &statement->label);
    map_text(&mapper, "text", &statement->text);
}

static void map_answer(struct json_mapper *parent, const char *key,
                       struct comparison_answer *answer)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "target", &answer->target);
    map_text(&mapper, "outcome", &answer->outcome);
    map_integer_or_null(&mapper, "winner", &answer->winner, &answer->has_winner);
    map_text(&mapper, "text", &answer->text);
    MAP_ARRAY(&mapper, "statements", answer->statements, answer->statement_count, map_statement);
}

static void map_comparison(struct json_mapper *mapper, struct comparison *comparison)
{
    int64_t format = COMPARISON_FORMAT;
    map_integer(mapper, "format", &format);
    MAP_ARRAY(mapper, "answers", comparison->answers, comparison->answer_count, map_answer);
    map_runs(mapper, comparison);
    MAP_ARRAY(mapper, "warnings", comparison->warnings, comparison->warning_count, map_text);
    map_flag(mapper, "sends_documents", &comparison->sends_documents);
    map_flag(mapper, "counts_from_due", &comparison->counts_from_due);
    MAP_ARRAY(mapper, "figures", comparison->figures, comparison->figure_count, map_figure);
    MAP_ARRAY(mapper, "series", comparison->series, comparison->series_count, map_series);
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
