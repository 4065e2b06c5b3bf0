#include "coordinator/report/timeline_json.h"

static void map_generation(struct json_mapper *mapper, struct timeline_point *point)
{
    map_number(mapper, "output_tokens_per_s", &point->output_tokens_per_s);
    map_number(mapper, "waiting", &point->waiting);
    map_number(mapper, "stalled", &point->stalled);
    map_number(mapper, "ttft_p50_ms", &point->wait.p50_ms);
    map_number(mapper, "ttft_p95_ms", &point->wait.p95_ms);
    map_number(mapper, "ttft_p99_ms", &point->wait.p99_ms);
    map_number(mapper, "ttft_max_ms", &point->wait.max_ms);
    map_number(mapper, "ttft_from_due_p50_ms", &point->wait_from_due.p50_ms);
    map_number(mapper, "ttft_from_due_p95_ms", &point->wait_from_due.p95_ms);
    map_number(mapper, "ttft_from_due_p99_ms", &point->wait_from_due.p99_ms);
    map_number(mapper, "ttft_from_due_max_ms", &point->wait_from_due.max_ms);
}

static void map_documents(struct json_mapper *mapper, struct timeline_point *point)
{
    map_number(mapper, "inputs_per_s", &point->inputs_per_s);
    map_number(mapper, "e2e_p50_ms", &point->wait.p50_ms);
    map_number(mapper, "e2e_p95_ms", &point->wait.p95_ms);
    map_number(mapper, "e2e_p99_ms", &point->wait.p99_ms);
    map_number(mapper, "e2e_max_ms", &point->wait.max_ms);
    map_number(mapper, "e2e_from_due_p50_ms", &point->wait_from_due.p50_ms);
    map_number(mapper, "e2e_from_due_p95_ms", &point->wait_from_due.p95_ms);
    map_number(mapper, "e2e_from_due_p99_ms", &point->wait_from_due.p99_ms);
    map_number(mapper, "e2e_from_due_max_ms", &point->wait_from_due.max_ms);
}

void map_timeline_point(struct json_mapper *parent, const char *key, struct timeline_point *point)
{
    struct json_mapper mapper = map_object(parent, key);
    map_number(&mapper, "at_s", &point->at_s);
    map_number(&mapper, "width_s", &point->width_s);
    map_number(&mapper, "requests_per_s", &point->requests_per_s);
    map_number(&mapper, "errors_per_s", &point->errors_per_s);
    map_number(&mapper, "unsent_per_s", &point->unsent_per_s);
    map_number(&mapper, "in_flight", &point->in_flight);
    point->sends_documents = map_is_present(&mapper, "inputs_per_s", point->sends_documents);
    if (point->sends_documents)
        map_documents(&mapper, point);
    else
        map_generation(&mapper, point);
}
