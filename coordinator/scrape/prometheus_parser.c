#include "coordinator/scrape/prometheus_parser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static const double MAX_PLAUSIBLE_VALUE = 1e15;

static const char *const STORED_NAMES[SERVER_METRIC_COUNT] = {
    [SERVER_WAITING] = "waiting",       [SERVER_RUNNING] = "running",
    [SERVER_CACHE_USE] = "cache_use",   [SERVER_TTFT_SUM] = "ttft_sum",
    [SERVER_TTFT_COUNT] = "ttft_count",
};

static const struct {
    const char *name;
    enum server_metric metric;
} PAGE_NAMES[] = {
    {"vllm:num_requests_waiting", SERVER_WAITING},
    {"vllm:num_requests_running", SERVER_RUNNING},
    {"vllm:kv_cache_usage_perc", SERVER_CACHE_USE},
    {"vllm:gpu_cache_usage_perc", SERVER_CACHE_USE},
    {"vllm:time_to_first_token_seconds_sum", SERVER_TTFT_SUM},
    {"vllm:time_to_first_token_seconds_count", SERVER_TTFT_COUNT},
    {"sglang:num_queue_reqs", SERVER_WAITING},
    {"sglang:num_running_reqs", SERVER_RUNNING},
    {"sglang:token_usage", SERVER_CACHE_USE},
    {"sglang:time_to_first_token_seconds_sum", SERVER_TTFT_SUM},
    {"sglang:time_to_first_token_seconds_count", SERVER_TTFT_COUNT},
    {"tgi_queue_size", SERVER_WAITING},
    {"tgi_batch_current_size", SERVER_RUNNING},
    {"llamacpp:requests_deferred", SERVER_WAITING},
    {"llamacpp:requests_processing", SERVER_RUNNING},
    {"llamacpp:kv_cache_usage_ratio", SERVER_CACHE_USE},
};

const char *server_metric_name(enum server_metric metric)
{
    return STORED_NAMES[metric];
}

/* The line is `name value` or `name{labels} value`. False if it has no plausible value. */
static bool read_value(struct span line, struct span name, double *value)
{
    const char *labels_end = memrchr(line.data, '}', line.length);
    const char *start = labels_end ? labels_end + 1 : line.data + name.length;
    char *end = NULL;
    *value = strtod(start, &end);
    bool is_on_this_line = end != start && end <= line.data + line.length;
    return is_on_this_line && *value >= 0 && *value < MAX_PLAUSIBLE_VALUE;
}

static void add_value(struct server_reading *reading, enum server_metric metric, double value)
{
    double so_far = isnan(reading->values[metric]) ? 0 : reading->values[metric];
    reading->values[metric] = metric == SERVER_CACHE_USE ? fmax(so_far, value) : so_far + value;
}

static void read_line(struct server_reading *reading, struct span line)
{
    struct span name = {line.data, strcspn(line.data, "{ \t\n")};
    for (size_t i = 0; i < ARRAY_LENGTH(PAGE_NAMES); i++) {
        double value = 0;
        if (span_equals(name, PAGE_NAMES[i].name) && read_value(line, name, &value))
            add_value(reading, PAGE_NAMES[i].metric, value);
    }
}

struct server_reading prometheus_parse(const char *page)
{
    struct server_reading reading;
    for (size_t metric = 0; metric < SERVER_METRIC_COUNT; metric++)
        reading.values[metric] = NAN;
    while (*page) {
        size_t length = strcspn(page, "\n");
        read_line(&reading, (struct span){page, length});
        page += length + (page[length] == '\n');
    }
    return reading;
}
