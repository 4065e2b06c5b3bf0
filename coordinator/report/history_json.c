#include "coordinator/report/history_json.h"

#include "coordinator/report/json_mapper.h"

enum {
    HISTORY_FORMAT = 1
};

static void map_cell(struct json_mapper *parent, const char *key, struct cell_summary *cell)
{
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "value", &cell->value);
    map_integer(&mapper, "count", &cell->count);
    map_integer(&mapper, "failed", &cell->missed);
    map_flag(&mapper, "is_thin", &cell->is_thin);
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
