#include "coordinator/report/bad_answers_json.h"

void map_bad_answers(struct json_mapper *parent, const char *key, struct request_counts *counts)
{
    struct json_mapper mapper = map_object(parent, key);
    double share = requests_bad_percent(counts) / 100;
    map_integer(&mapper, "checked", &counts->checked);
    map_integer(&mapper, "count", &counts->bad);
    map_number(&mapper, "share", &share);
    struct json_mapper by_check = map_object(&mapper, "by_check");
    for (size_t check = 0; check < CHECK_COUNT; check++) {
        if (map_is_present(&by_check, CHECK_NAMES[check], counts->bad_by_check[check] > 0))
            map_integer(&by_check, CHECK_NAMES[check], &counts->bad_by_check[check]);
    }
}
