#include "coordinator/alert/alertmanager.h"

#include <math.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/alert/message_text.h"
#include "coordinator/analysis/verdict.h"

/* Alertmanager resolves an alert that is not sent again within this time. It is long, so that a
 * restart of `serve` does not pass for a recovery. */
static const int64_t LIFETIME_US = 3600 * SECOND_US;

/* Alertmanager keeps an alert's later end, unless the new one has passed by its own clock. So an
 * end is dated back by this much, in case that clock is behind ours. */
static const int64_t CLOCK_ALLOWANCE_US = 5 * SECOND_US;

static const char *const ALERT_NAMES[] = {
    [ALERT_CELL] = "TtfleetProbe",           [ALERT_NO_REGIONS] = "TtfleetNoRegions",
    [ALERT_SKIPPING] = "TtfleetSkipping",    [ALERT_BUDGET_SPENT] = "TtfleetBudgetSpent",
    [ALERT_CANNOT_RUN] = "TtfleetCannotRun",
};

static void set_time(json_t *fields, const char *key, int64_t unix_us)
{
    GDateTime *time = memory_checked(g_date_time_new_from_unix_utc(unix_us / SECOND_US));
    char *text = g_date_time_format_iso8601(time);
    field_set_text(fields, key, text);
    g_free(text);
    g_date_time_unref(time);
}

static void set_labels(json_t *labels, const char *schedule, const struct alert *alert)
{
    field_set_text(labels, "alertname", ALERT_NAMES[alert->kind]);
    field_set_text(labels, "schedule", schedule);
    if (alert->kind != ALERT_CELL)
        return;
    field_set_text(labels, "target", alert->target);
    field_set_text(labels, "region", alert->region);
}

static void set_annotations(json_t *annotations, const char *schedule, const struct alert *alert)
{
    const struct evidence *evidence = &alert->evidence;
    struct buffer summary = {0};
    message_text_append_alert(&summary, schedule, alert);
    field_set_text(annotations, "summary", buffer_text(&summary));
    buffer_fini(&summary);
    field_set_text(annotations, "status", verdict_status_name(alert->state.status));
    if (reason_is_set(&evidence->cause))
        field_set_text(annotations, "cause", evidence->cause.text);
    if (evidence->rule[0])
        field_set_text(annotations, "rule", evidence->rule);
    if (evidence->rule[0] && !isnan(evidence->value))
        json_object_set_new(annotations, "value",
                            json_sprintf("%g%s", evidence->value, evidence->unit));
}

static json_t *describe_alert(const char *schedule, const struct alert *alert,
                              const struct links *links, int64_t ends_at_us)
{
    json_t *fields = json_object();
    struct buffer url = {0};
    set_labels(field_object(fields, "labels"), schedule, alert);
    set_annotations(field_object(fields, "annotations"), schedule, alert);
    set_time(fields, "startsAt", alert->state.fired_at_us);
    set_time(fields, "endsAt", MAX(ends_at_us, alert->state.fired_at_us));
    links_append(&url, links, alert->run);
    field_set_text(fields, "generatorURL", buffer_text(&url));
    buffer_fini(&url);
    return fields;
}

void alertmanager_add_firing(json_t *array, const struct schedule_alerts *alerts,
                             const struct links *links, int64_t now_us)
{
    for (guint i = 0; i < alerts->alerts->len; i++) {
        const struct alert *alert = alerts->alerts->pdata[i];
        if (alert->state.is_firing)
            json_array_append_new(array,
                                  describe_alert(alerts->name, alert, links, now_us + LIFETIME_US));
    }
}

json_t *alertmanager_ended(const struct schedule_alerts *alerts, const struct links *links,
                           int64_t now_us)
{
    json_t *array = NULL;
    for (guint i = 0; i < alerts->notices->len; i++) {
        const struct notice *notice = &g_array_index(alerts->notices, struct notice, i);
        if (notice->alert.state.is_firing)
            continue;
        if (!array)
            array = json_array();
        json_array_append_new(array, describe_alert(alerts->name, &notice->alert, links,
                                                    now_us - CLOCK_ALLOWANCE_US));
    }
    return array;
}
