#include "coordinator/scrape/prometheus_parser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"

static const struct {
    const char *series;
    const char *key;
} NAMES[] = {
    {"vllm:num_requests_waiting", "waiting"},
    {"vllm:num_requests_running", "running"},
    {"vllm:kv_cache_usage_perc", "cache_use"},
    {"vllm:gpu_cache_usage_perc", "cache_use"},
    {"vllm:time_to_first_token_seconds_sum", "ttft_sum"},
    {"vllm:time_to_first_token_seconds_count", "ttft_count"},
    {"sglang:num_queue_reqs", "waiting"},
    {"sglang:num_running_reqs", "running"},
    {"sglang:token_usage", "cache_use"},
    {"sglang:time_to_first_token_seconds_sum", "ttft_sum"},
    {"sglang:time_to_first_token_seconds_count", "ttft_count"},
    {"tgi_queue_size", "waiting"},
    {"tgi_batch_current_size", "running"},
    {"llamacpp:requests_deferred", "waiting"},
    {"llamacpp:requests_processing", "running"},
    {"llamacpp:kv_cache_usage_ratio", "cache_use"},
};

static void read_line(json_t *readings, struct span line)
{
    struct span name = {line.data, strcspn(line.data, "{ \t\n")};
    const char *labels_end = memrchr(line.data, '}', line.length);
    const char *start = labels_end ? labels_end + 1 : line.data + name.length;
    for (size_t i = 0; i < ARRAY_LENGTH(NAMES); i++) {
        if (!span_equals(name, NAMES[i].series))
            continue;
        char *end = NULL;
        double value = strtod(start, &end);
        double so_far = field_number(readings, NAMES[i].key);
        if (end != start && end <= line.data + line.length && value >= 0 && value < 1e15)
            field_set_number(readings, NAMES[i].key,
                             text_equals(NAMES[i].key, "cache_use") ? fmax(so_far, value)
                                                                    : so_far + value);
    }
}

json_t *prometheus_read(const char *page)
{
    json_t *readings = json_object();
    while (*page) {
        size_t length = strcspn(page, "\n");
        read_line(readings, (struct span){page, length});
        page += length + (page[length] == '\n');
    }
    return readings;
}
