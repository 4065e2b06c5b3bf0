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
    BY_WEEK,
};

/* Indexed by axis; NULL-terminated. */
extern const char *const HISTORY_AXIS_NAMES[];

/* Given in place of a zone's name, it shows each region in its own zone. */
#define HISTORY_LOCAL_TIME "local"

struct history_query {
    const char *name;
    struct slo_rule subject; /* a percentile, a mean, or the share of errors or bad answers */
    bool has_default_metric;
    enum history_axis axis;
    struct zone *zone;  /* NULL for each region's own */
    struct window span; /* in Unix microseconds */
    int64_t hour;       /* the one hour of the day that counts, or -1 */
    bool wants_exact;   /* however many requests there are */
    int64_t now_us;
};

/* `parameters` holds texts, which must outlive it: "name", and optionally "metric", "percentile",
 * "by", "timezone", "from", "to", "hour" and "exact". Call history_query_fini whether or not it
 * succeeds. */
bool history_query_init(struct history_query *query, const json_t *parameters, int64_t now_us,
                        struct error *error);
void history_query_fini(struct history_query *query);

/* The column of a local time: its hour, its weekday from Monday, its day since 1970, or the day of
 * its week's Monday. */
int64_t history_column_of(const struct history_query *query, int64_t local_s);

/* False if the query asks for another hour of the day. */
bool history_wants_hour(const struct history_query *query, int64_t local_s);

/* How many days a column covers; 0 if the columns repeat, as hours and weekdays do. */
int64_t history_column_days(const struct history_query *query);

struct label history_column_label(const struct history_query *query, int64_t column);
