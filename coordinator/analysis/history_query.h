/* coordinator/analysis/history_query.h: what a history is to show, and which column a moment falls
 * in. */
#pragma once

#include <jansson.h>

#include "common/label.h"
#include "coordinator/spec/slo_rule.h"
#include "coordinator/statistics/window.h"
#include "coordinator/time/zone.h"

enum history_axis {
    BY_HOUR,
    BY_WEEKDAY,
    BY_DAY,
};

/* Indexed by axis; NULL-terminated. */
extern const char *const HISTORY_AXIS_NAMES[];

/* Given in place of a zone's name, it shows each region in its own zone. */
#define HISTORY_LOCAL_TIME "local"

struct history_query {
    const char *name;
    struct slo_rule subject; /* a percentile, a mean, or the share of errors */
    enum history_axis axis;
    struct zone *zone;  /* NULL for each region's own */
    struct window span; /* in Unix microseconds */
    int64_t hour;       /* the one hour of the day that counts, or -1 */
};

/* `parameters` holds texts, which must outlive it: "name", and optionally "metric", "percentile",
 * "by", "timezone", "from", "to" and "hour". Call history_query_fini whether or not it succeeds. */
bool history_query_init(struct history_query *query, const json_t *parameters, int64_t now_us,
                        struct error *error);
void history_query_fini(struct history_query *query);

#define NO_COLUMN INT64_C(-1)

/* The column of a local time: its hour, its weekday from Monday, or its day since 1970. NO_COLUMN
 * if the query asks for another hour. */
int64_t history_column_of(const struct history_query *query, int64_t local_s);
struct label history_column_label(const struct history_query *query, int64_t column);
