#include "coordinator/analysis/server_metrics.h"

#include <math.h>

#include "common/json_fields.h"
#include "coordinator/statistics/figure.h"
#include "coordinator/store/sql.h"

/* Parameters: the run, the target, the run's origin, and the cut. At most 120 rows. */
static const char SELECT_POINTS[] =
    "WITH chosen AS (SELECT name, value, at_us - ?3 AS since_us FROM samples WHERE run = ?1"
    "  AND source = ?2 AND name LIKE 'server%' AND at_us - ?3 BETWEEN ?4 AND ?5)"
    " SELECT round(avg(since_us) / 1e6, 3) AS at_s,"
    "  avg(value) FILTER (WHERE name = 'server_waiting') AS waiting,"
    "  avg(value) FILTER (WHERE name = 'server_running') AS running,"
    "  avg(value) FILTER (WHERE name = 'server_cache_use') AS cache_use,"
    "  max(value) FILTER (WHERE name = 'server_ttft_sum') AS ttft_sum,"
    "  max(value) FILTER (WHERE name = 'server_ttft_count') AS ttft_count"
    " FROM chosen"
    " GROUP BY since_us / (SELECT (max(since_us) - min(since_us)) / 119 + 1 FROM chosen)"
    " ORDER BY 1";

static const char SELECT_ANY_SAMPLE[] =
    "SELECT 1 FROM samples WHERE run = ? AND source = ? AND name LIKE 'server%' LIMIT 1";

/* The counters are totals, so a point's TTFT is their growth since the point before. */
static void turn_totals_into_ttft(json_t *points)
{
    for (size_t i = json_array_size(points); i-- > 0;) {
        json_t *point = json_array_get(points, i);
        const json_t *before = i > 0 ? json_array_get(points, i - 1) : point;
        double count = field_number(point, "ttft_count") - field_number(before, "ttft_count");
        double seconds = field_number(point, "ttft_sum") - field_number(before, "ttft_sum");
        bool known = count > 0 && seconds >= 0 && field_is_set(before, "ttft_count");
        figure_set(point, "ttft_ms", known ? 1000 * seconds / count : NAN);
        json_object_del(point, "ttft_sum");
        json_object_del(point, "ttft_count");
    }
}

static double mean_waiting(const json_t *points)
{
    double waiting = 0;
    double count = 0;
    size_t i = 0;
    const json_t *point = NULL;
    json_array_foreach (points, i, point) {
        waiting += field_number(point, "waiting");
        count += field_is_set(point, "waiting");
    }
    return count > 0 ? waiting / count : NAN;
}

/* The stored plan has none of a target's side URLs, but the stored spec has them, masked. */
static bool has_metrics_url(const json_t *run, const char *target)
{
    const json_t *spec = json_object_get(run, "spec");
    const json_t *planned = json_object_get(json_object_get(run, "plan"), "targets");
    size_t i = 0;
    const json_t *listed = NULL;
    json_array_foreach (json_object_get(spec, "targets"), i, listed) {
        if (field_is(json_array_get(planned, i), "name", target))
            return field_is_set(listed, "metrics_url");
    }
    return field_is_set(json_object_get(spec, "target"), "metrics_url");
}

/* It asks of the whole run, since a cut may simply lie between two samples. */
static bool note_if_silent(json_t *groups, sqlite3 *database, const json_t *run, const char *target,
                           struct error *error)
{
    if (!field_flag(run, "has_started") || !has_metrics_url(run, target))
        return true;
    json_t *samples = sql_rows(database, SELECT_ANY_SAMPLE,
                               json_pack("[Os]", json_object_get(run, "id"), target), error);
    if (!samples)
        return false;
    if (json_array_size(samples) == 0)
        json_object_set_new(groups, "server_metrics", json_null());
    json_decref(samples);
    return true;
}

bool server_metrics_add(json_t *groups, sqlite3 *database, const json_t *run, const char *target,
                        struct window cut, struct error *error)
{
    json_t *points = sql_rows(database, SELECT_POINTS,
                              json_pack("[OsOII]", json_object_get(run, "id"), target,
                                        json_object_get(run, "origin_us"), (json_int_t)cut.from_us,
                                        (json_int_t)cut.to_us),
                              error);
    if (!points)
        return false;
    if (json_array_size(points) > 0) {
        json_t *metrics = field_object(groups, "server_metrics");
        turn_totals_into_ttft(points);
        figure_set(metrics, "mean_waiting", mean_waiting(points));
        json_object_set(metrics, "timeline", points);
    }
    json_decref(points);
    return note_if_silent(groups, database, run, target, error);
}
