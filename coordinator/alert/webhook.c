#include "coordinator/alert/webhook.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "coordinator/alert/message_text.h"
#include "coordinator/analysis/verdict.h"

static const char *const EVENT_NAMES[] = {
    [ALERT_CLOSED] = "closed",   [ALERT_RESOLVED] = "resolved", [ALERT_REMINDER] = "reminder",
    [ALERT_CHANGED] = "changed", [ALERT_FIRED] = "firing",
};

static json_t *describe_run(int64_t run)
{
    return run != 0 ? json_integer(run) : json_null();
}

static json_t *describe_notice(const struct notice *notice)
{
    const struct alert *alert = &notice->alert;
    const struct evidence *evidence = &alert->evidence;
    json_t *fields = json_object();
    field_set_text(fields, "event", EVENT_NAMES[notice->event]);
    field_set_text(fields, "kind", ALERT_KIND_NAMES[alert->kind]);
    field_set_text_or_null(fields, "target", alert->target);
    field_set_text_or_null(fields, "region", alert->region);
    field_set_text(fields, "status", verdict_status_name(alert->state.status));
    field_set_number(fields, "since", (double)alert->state.since_us / SECOND_US);
    field_set_number(fields, "fired_at", (double)alert->state.fired_at_us / SECOND_US);
    field_set_text_or_null(fields, "rule", evidence->rule);
    field_set_number(fields, "value", evidence->rule[0] ? evidence->value : NAN);
    field_set_number(fields, "bound", evidence->rule[0] ? evidence->bound : NAN);
    field_set_text_or_null(fields, "unit", evidence->unit);
    field_set_text_or_null(fields, "cause", evidence->cause.text);
    json_object_set_new(fields, "run", describe_run(alert->run));
    return fields;
}

/* Escapes Slack's markup, with which text from a server could notify a whole channel. */
static void set_slack_text(json_t *message, const struct schedule_alerts *alerts, const char *url)
{
    struct buffer text = {0};
    message_text_append(&text, alerts);
    buffer_format(&text, "\n%s", url);
    text_replace(&text, "&", "&amp;");
    text_replace(&text, "<", "&lt;");
    text_replace(&text, ">", "&gt;");
    field_set_text(message, "text", buffer_text(&text));
    field_set_flag(message, "mrkdwn", false);
    buffer_fini(&text);
}

json_t *webhook_message(const struct schedule_alerts *alerts, const struct links *links,
                        int64_t now_us)
{
    json_t *message = json_object();
    json_t *notices = json_array();
    struct buffer url = {0};
    int64_t run = message_run(alerts);
    links_append(&url, links, run);
    set_slack_text(message, alerts, buffer_text(&url));
    field_set_text(message, "schedule", alerts->name);
    field_set_number(message, "at", (double)now_us / SECOND_US);
    json_object_set_new(message, "run", describe_run(run));
    field_set_text(message, "url", buffer_text(&url));
    field_set_integer(message, "firing", (int64_t)schedule_alerts_count_firing(alerts));
    for (guint i = 0; i < alerts->notices->len; i++)
        json_array_append_new(notices,
                              describe_notice(&g_array_index(alerts->notices, struct notice, i)));
    json_object_set_new(message, "alerts", notices);
    buffer_fini(&url);
    return message;
}
