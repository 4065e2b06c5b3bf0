#include "coordinator/report/history_json.h"

#include "coordinator/analysis/verdict.h"
#include "coordinator/report/json_mapper.h"

enum {
    HISTORY_FORMAT = 1
};

static void map_currency(struct json_mapper *mapper, struct cell_summary *cell)
{
    const char *currency = cell->currency[0] ? cell->currency : NULL;
    map_optional_text(mapper, "currency", &currency);
    if (json_mapper_is_reading(mapper))
        text_clean(cell->currency, sizeof cell->currency, currency ? currency : "");
    if (map_is_present(mapper, "has_several_currencies", cell->has_several_currencies))
        map_flag(mapper, "has_several_currencies", &cell->has_several_currencies);
}

static void map_cell(struct json_mapper *parent, const char *key, struct cell_summary *cell)
{
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "value", &cell->value);
    map_integer(&mapper, "count", &cell->count);
    map_integer(&mapper, "failed", &cell->missed);
    map_flag(&mapper, "is_thin", &cell->is_thin);
    map_number(&mapper, "median", &cell->median);
    map_integer(&mapper, "requests", &cell->wanted);
    map_number(&mapper, "error_percent", &cell->missed_percent);
    struct json_mapper runs = map_object(&mapper, "runs");
    for (int status = 0; status < VERDICT_STATUS_COUNT; status++)
        map_integer(&runs, verdict_status_name((enum verdict_status)status), &cell->runs[status]);
    map_number(&mapper, "slo_percent", &cell->slo_percent);
    map_integer(&mapper, "skipped", &cell->skipped_slots);
    map_number(&mapper, "cost", &cell->cost);
    map_number(&mapper, "least_cost", &cell->least_cost);
    map_currency(&mapper, cell);
    map_number(&mapper, "from", &cell->from_at);
    map_number(&mapper, "to", &cell->to_at);
    map_flag(&mapper, "is_partial", &cell->is_partial);
    MAP_ARRAY(&mapper, "notes", cell->note_ids, cell->note_count, map_integer);
}

static void map_failure(struct json_mapper *parent, const char *key, struct row_failure *failure)
{
    if (!map_is_present(parent, key, failure->cause != NULL))
        return;
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "status", &failure->status);
    map_text(&mapper, "cause", &failure->cause);
    map_number(&mapper, "at", &failure->at);
    map_integer(&mapper, "run", &failure->run);
}

static void map_skip(struct json_mapper *parent, const char *key, struct skip_total *skip)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "reason", &skip->reason);
    map_integer(&mapper, "count", &skip->count);
    map_number(&mapper, "first_at", &skip->first_at);
    map_number(&mapper, "last_at", &skip->last_at);
}

static void map_note(struct json_mapper *parent, const char *key, struct history_note *note)
{
    struct json_mapper mapper = map_object(parent, key);
    map_integer(&mapper, "id", &note->id);
    map_number(&mapper, "at", &note->at);
    map_text(&mapper, "text", &note->text);
}

static void map_row(struct json_mapper *parent, const char *key, struct history_row *row)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "target", &row->key.target);
    map_text(&mapper, "url", &row->key.url);
    map_text(&mapper, "model", &row->key.model);
    map_text(&mapper, "region", &row->key.region);
    map_text(&mapper, "timezone", &row->key.timezone);
    map_cell(&mapper, "all", &row->all);
    MAP_ARRAY(&mapper, "cells", row->cells, row->cell_count, map_cell);
    map_failure(&mapper, "last_failure", &row->last_failure);
}

static void map_history(struct json_mapper *mapper, struct history *history)
{
    struct history_table *table = &history->table;
    int64_t format = HISTORY_FORMAT;
    map_integer(mapper, "format", &format);
    map_text(mapper, "name", &history->name);
    map_text(mapper, "metric", &history->metric);
    map_text(mapper, "statistic", &history->statistic);
    map_text(mapper, "title", &history->title);
    map_text(mapper, "unit", &history->unit);
    map_flag(mapper, "more_is_better", &history->more_is_better);
    map_text(mapper, "by", &history->axis);
    map_text(mapper, "timezone", &history->timezone);
    map_integer_or_null(mapper, "hour", &history->hour, &history->has_hour);
    map_integer(mapper, "runs", &history->run_count);
    map_number(mapper, "first_at", &history->first_at);
    map_number(mapper, "last_at", &history->last_at);
    MAP_ARRAY(mapper, "columns", table->columns, table->column_count, map_text);
    MAP_ARRAY(mapper, "rows", table->rows, table->row_count, map_row);
    map_flag(mapper, "is_approximate", &history->is_approximate);
    MAP_ARRAY(mapper, "skips", history->skips, history->skip_count, map_skip);
    MAP_ARRAY(mapper, "notes", history->notes, history->note_count, map_note);
    MAP_ARRAY(mapper, "warnings", history->warnings, history->warning_count, map_text);
}

json_t *history_to_json(const struct history *history)
{
    struct json_mapper mapper = json_mapper_to_write(NULL);
    map_history(&mapper, (struct history *)history);
    return mapper.json;
}

void history_from_json(struct history *history, const json_t *json)
{
    *history = (struct history){0};
    struct json_mapper mapper = json_mapper_to_read(json, &history->arena);
    map_history(&mapper, history);
}
