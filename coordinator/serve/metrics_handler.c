/* The handler of /metrics. */
#include "coordinator/serve/handlers.h"
#include "coordinator/serve/prometheus_gauges.h"
#include "coordinator/serve/prometheus_probes.h"

/* What the loop hands to the HTTP thread, which prints it. */
struct metrics_page {
    struct exporter *counts;
    struct buffer gauges;
};

static enum http_status make_metrics_page(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    struct metrics_page *page = call->argument;
    prometheus_add_region_gauges(&page->gauges, context);
    prometheus_add_probes(&page->gauges, context);
    prometheus_add_delivery_gauges(&page->gauges, context->alerter);
    page->counts = exporter_copy(context->exporter);
    return HTTP_OK;
}

enum http_status handle_expose_metrics(struct serve_context *context, struct exchange *exchange)
{
    struct metrics_page page = {0};
    struct loop_call call = {
        .function = make_metrics_page, .exchange = exchange, .argument = &page};
    enum http_status status = loop_calls_run(context->loop_calls, &call);
    if (status == HTTP_OK) {
        exporter_print(page.counts, exchange->out);
        fputs(buffer_text(&page.gauges), exchange->out);
    }
    exchange->media_type = "text/plain; version=0.0.4; charset=utf-8";
    exporter_free(page.counts);
    buffer_fini(&page.gauges);
    return status;
}
