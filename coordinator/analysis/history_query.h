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
    BY_DATE_HOUR,
    BY_AUTO, /* only in a request; a query has BY_DATE_HOUR or BY_DAY, as suits its span */
};

/* Indexed by axis; NULL-terminated. */
extern const char *const HISTORY_AXIS_NAMES[];

/* Given in place of a zone's name, it shows each region in its own zone. */
#define HISTORY_LOCAL_TIME "local"

/* The end of a span that was given none. */
#define HISTORY_NO_END_US (INT64_C(1) << 60)

struct history_query {
    const char *name;
    struct slo_rule subject; /* a percentile, a mean, or the share of errors or bad answers */
    bool has_default_metric;
    enum history_axis axis;
    struct zone *zone;  /* NULL for each region's own */
    struct window span; /* in Unix microseconds */
    int64_t hour;       /* the one hour of the day that counts, or -1 */

    /* Beyond either of these, percentiles come from histograms. */
    int64_t most_exact_requests;
    int64_t most_exact_runs;

    int64_t now_us;
};

/* `parameters` holds texts, which must outlive it: "name", and optionally "metric", "percentile",
 * "by", "timezone", "from", "to", "earlier", "hour", "exact" and "fast". Call history_query_fini
 * whether or not it succeeds. */
bool history_query_init(struct history_query *query, const json_t *parameters, int64_t now_us,
                        struct error *error);
void history_query_fini(struct history_query *query);

/* The column of a local time: its hour, its weekday from Monday, its day since 1970, the day of
 * its week's Monday, or its hour since 1970. */
int64_t history_column_of(const struct history_query *query, int64_t local_s);

/* False if the query asks for another hour of the day. */
bool history_wants_hour(const struct history_query *query, int64_t local_s);

/* False if each column comes round again, as hours of the day and weekdays do. */
bool history_has_dates(const struct history_query *query);

/* What the clocks show while a column with a date lasts. */
struct window history_column_times(const struct history_query *query, int64_t column);

struct label history_column_label(const struct history_query *query, int64_t column);
