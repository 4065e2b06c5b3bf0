#include "coordinator/api/view_handler.h"

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/api/report_source.h"
#include "coordinator/report/html.h"
#include "coordinator/report/summary_json.h"

/* It says what it cost, so that a client which follows a live run can pause in proportion. */
static enum http_status answer(struct snapshot *snapshot, struct exchange *exchange)
{
    int64_t began_ns = clock_monotonic_ns();
    int64_t began_cpu_ns = clock_thread_cpu_ns();
    json_t *json = report_source_summary(snapshot, &exchange->error);
    if (!json)
        return HTTP_INTERNAL_ERROR;
    struct summary *summary = summary_from_json(json);
    exchange->answer = html_report_data(summary);
    summary_free(summary);
    json_decref(json);
    field_set_integer(exchange->answer, "took_ms",
                      (clock_monotonic_ns() - began_ns) / MILLISECOND_NS);
    field_set_integer(exchange->answer, "cpu_ms",
                      (clock_thread_cpu_ns() - began_cpu_ns) / MILLISECOND_NS);
    return HTTP_OK;
}

enum http_status store_handle_view(const struct store_context *store, struct exchange *exchange)
{
    struct snapshot snapshot;
    enum http_status reply = report_source_open(&snapshot, store, exchange);
    if (reply == HTTP_OK)
        reply = answer(&snapshot, exchange);
    snapshot_close(&snapshot);
    return reply;
}
