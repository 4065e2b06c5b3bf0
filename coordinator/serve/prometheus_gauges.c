#include "coordinator/serve/prometheus_gauges.h"

#include <math.h>
#include <string.h>

#include "coordinator/serve/prometheus_text.h"

enum region_gauge {
    REGION_AGENTS,
    REGION_IN_FLIGHT,
    REGION_CLOCK_ERROR_S,
    REGION_GAUGE_COUNT,
};

static const struct {
    const char *name;
    const char *help;
} REGION_GAUGES[REGION_GAUGE_COUNT] = {
    [REGION_AGENTS] = {"ttfleet_agents", "Agents that are connected."},
    [REGION_IN_FLIGHT] = {"ttfleet_requests_in_flight", "Requests that are open."},
    [REGION_CLOCK_ERROR_S] = {"ttfleet_clock_error_seconds",
                              "The widest error of an agent's clock."},
};

/* `regions` maps a borrowed name to a double for each enum region_gauge. */
static double *gauges_of(GHashTable *regions, const char *name)
{
    double *gauges = g_hash_table_lookup(regions, name);
    if (!gauges) {
        gauges = g_new0(double, REGION_GAUGE_COUNT);
        gauges[REGION_CLOCK_ERROR_S] = NAN;
        g_hash_table_insert(regions, (gpointer)name, gauges);
    }
    return gauges;
}

static void add_connected_agents(GHashTable *regions, struct hub *hub)
{
    for (struct peer *peer = hub_next_agent(hub, NULL); peer; peer = hub_next_agent(hub, peer)) {
        double *gauges = gauges_of(regions, peer->agent.identity.region);
        double clock_error_s = agent_status_clock_error_ms(&peer->status) / 1000;
        gauges[REGION_AGENTS]++;
        gauges[REGION_IN_FLIGHT] += (double)peer->status.in_flight;
        gauges[REGION_CLOCK_ERROR_S] = fmax(gauges[REGION_CLOCK_ERROR_S], clock_error_s);
    }
}

static void add_known_regions(GHashTable *regions, const struct known_agents *known)
{
    GPtrArray *names = known_agents_regions(known);
    for (guint i = 0; i < names->len; i++)
        gauges_of(regions, names->pdata[i]);
    g_ptr_array_unref(names);
}

static void add_scheduled_regions(GHashTable *regions, const struct scheduler *scheduler)
{
    GPtrArray *schedules = scheduler_list(scheduler);
    for (guint i = 0; i < schedules->len; i++) {
        const struct schedule *schedule = schedules->pdata[i];
        const char *name = NULL;
        json_t *weight = NULL;
        json_object_foreach (schedule->spec.regions, name, weight)
            gauges_of(regions, name);
    }
    g_ptr_array_unref(schedules);
}

static void add_gauge(struct buffer *page, const char *name, const char *label,
                      const char *label_value, double value)
{
    struct buffer labels = {0};
    prometheus_add_label(&labels, label, label_value);
    prometheus_add_sample(page, name, labels.data, value);
    buffer_fini(&labels);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

void prometheus_add_region_gauges(struct buffer *page, const struct serve_context *context)
{
    GHashTable *regions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    add_connected_agents(regions, context->hub);
    add_known_regions(regions, context->known_agents);
    add_scheduled_regions(regions, context->scheduler);
    GList *names = g_list_sort(g_hash_table_get_keys(regions), compare_names);
    for (size_t gauge = 0; gauge < REGION_GAUGE_COUNT; gauge++) {
        const char *family = REGION_GAUGES[gauge].name;
        prometheus_add_family(page, family, "gauge", REGION_GAUGES[gauge].help);
        for (const GList *name = names; name; name = name->next)
            add_gauge(page, family, "region", name->data, gauges_of(regions, name->data)[gauge]);
    }
    g_list_free(names);
    g_hash_table_unref(regions);
}

void prometheus_add_delivery_gauges(struct buffer *page, const struct alerter *alerter)
{
    static const char name[] = "ttfleet_alert_delivery_failing";
    prometheus_add_family(page, name, "gauge", "1 while the latest post to a receiver has failed.");
    for (enum alert_receiver receiver = RECEIVER_WEBHOOK; receiver < RECEIVER_COUNT; receiver++) {
        struct delivery_status status = alerter_delivery(alerter, receiver);
        if (status.is_configured)
            add_gauge(page, name, "receiver", alert_receiver_name(receiver),
                      status.failing_since_us > 0 ? 1 : 0);
    }
}
