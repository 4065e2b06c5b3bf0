/* The handler of /metrics. */
#include "coordinator/serve/handlers.h"

/* The argument is where to put the page. */
static enum http_status make_metrics_page(void *owner, struct loop_call *call)
{
    struct serve_context *context = owner;
    struct hub *hub = context->hub;
    struct metrics_page *page = metrics_page_new(context->exporter);
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer))
        metrics_page_add_agent(page, peer->agent.identity.region, peer->status.in_flight,
                               agent_status_clock_error_ms(&peer->status) / 1000);

    GPtrArray *schedules = scheduler_list(context->scheduler);
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        metrics_page_add_schedule(page, schedule->name, schedule_is_missing_slo(schedule));
    }
    g_ptr_array_unref(schedules);
    *(struct metrics_page **)call->argument = page;
    return HTTP_OK;
}

enum http_status handle_expose_metrics(struct serve_context *context, struct exchange *exchange)
{
    struct metrics_page *page = NULL;
    struct loop_call call = {
        .function = make_metrics_page, .exchange = exchange, .argument = &page};
    enum http_status status = loop_calls_run(context->loop_calls, &call);
    if (status == HTTP_OK)
        metrics_page_print(page, exchange->out);
    exchange->media_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_page_free(page);
    return status;
}
