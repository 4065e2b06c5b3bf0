#include "coordinator/report/backend_json.h"

#include <math.h>

static const char *const MEASURE_KEYS[BACKEND_MEASURE_COUNT] = {
    [BACKEND_TTFT] = "ttft_ms",
    [BACKEND_TPOT] = "tpot_ms",
    [BACKEND_E2E] = "e2e_ms",
    [BACKEND_FAILURES] = "failed_share",
};

static void map_difference(struct json_mapper *parent, const char *key,
                           struct backend_difference *difference)
{
    if (map_is_null(parent, key, isnan(difference->own))) {
        *difference = (struct backend_difference){NAN, NAN};
        return;
    }
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "own", &difference->own);
    map_number(&mapper, "others", &difference->others);
}

static void map_outlier(struct json_mapper *parent, const char *key,
                        struct backend_outlier *outlier)
{
    struct json_mapper mapper = map_object(parent, key);
    for (enum backend_measure measure = 0; measure < BACKEND_MEASURE_COUNT; measure++)
        map_difference(&mapper, MEASURE_KEYS[measure], &outlier->differences[measure]);
}

static void map_stopped(struct json_mapper *parent, const char *key,
                        struct stopped_backend *stopped)
{
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "last_answer_s", &stopped->last_answer_s);
}

void map_backend_summary(struct json_mapper *mapper, struct backend_summary *backends,
                         bool has_groups)
{
    static const char slow_key[] = "slow_backends";
    size_t named = backends->slow.count + backends->overloaded.count + backends->stopped_count;
    if (!map_is_present(mapper, slow_key, has_groups || named > 0))
        return;
    MAP_BY_NAME(mapper, slow_key, backends->slow.items, backends->slow.count, map_outlier);
    MAP_BY_NAME(mapper, "overloaded_backends", backends->overloaded.items,
                backends->overloaded.count, map_outlier);
    MAP_BY_NAME(mapper, "stopped_backends", backends->stopped, backends->stopped_count,
                map_stopped);
}
