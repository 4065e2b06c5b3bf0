#include "coordinator/report/bad_answers_json.h"

static void map_by_check(struct json_mapper *parent, const char *key, int64_t counts[CHECK_COUNT])
{
    struct json_mapper mapper = map_object(parent, key);
    for (size_t check = 0; check < CHECK_COUNT; check++) {
        if (map_is_present(&mapper, CHECK_NAMES[check], counts[check] > 0))
            map_integer(&mapper, CHECK_NAMES[check], &counts[check]);
    }
}

void map_bad_answers(struct json_mapper *parent, const char *key, struct request_counts *counts)
{
    struct json_mapper mapper = map_object(parent, key);
    double share = requests_bad_percent(counts) / 100;
    map_integer(&mapper, "checked", &counts->checked);
    map_integer(&mapper, "count", &counts->bad);
    map_number(&mapper, "share", &share);
    map_by_check(&mapper, "by_check", counts->bad_by_check);
    map_by_check(&mapper, "checked_by_check", counts->checked_by_check);
}
