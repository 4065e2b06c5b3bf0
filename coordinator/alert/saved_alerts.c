#include "coordinator/alert/saved_alerts.h"

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/analysis/verdict.h"

static void write_state(json_t *saved, const struct alert_state *state)
{
    field_set_text(saved, "status", verdict_status_name(state->status));
    field_set_integer(saved, "since_us", state->since_us);
    field_set_integer(saved, "last_ok_us", state->last_ok_us);
    field_set_integer(saved, "runs_in_status", state->runs_in_status);
    field_set_integer(saved, "runs_not_ok", state->runs_not_ok);
    field_set_flag(saved, "is_failing", state->is_failing);
    field_set_flag(saved, "is_firing", state->is_firing);
    field_set_integer(saved, "fired_at_us", state->fired_at_us);
    field_set_text(saved, "told_status", verdict_status_name(state->told_status));
}

static struct alert_state read_state(const json_t *saved)
{
    return (struct alert_state){
        .status = verdict_status_named(field_text(saved, "status")),
        .since_us = field_integer(saved, "since_us"),
        .last_ok_us = field_integer(saved, "last_ok_us"),
        .runs_in_status = field_integer(saved, "runs_in_status"),
        .runs_not_ok = field_integer(saved, "runs_not_ok"),
        .is_failing = field_flag(saved, "is_failing"),
        .is_firing = field_flag(saved, "is_firing"),
        .fired_at_us = field_integer(saved, "fired_at_us"),
        .told_status = verdict_status_named(field_text(saved, "told_status")),
    };
}

static void write_evidence(json_t *saved, const struct evidence *evidence)
{
    field_set_text(saved, "cause", evidence->cause.text);
    field_set_text(saved, "rule", evidence->rule);
    field_set_number(saved, "value", evidence->value);
    field_set_number(saved, "bound", evidence->bound);
    field_set_text(saved, "unit", evidence->unit);
    field_set_flag(saved, "is_against_usual", evidence->is_against_usual);
}

static void read_evidence(struct evidence *evidence, const json_t *saved)
{
    reason_set(&evidence->cause, "%s", field_text(saved, "cause"));
    text_clean(evidence->rule, sizeof evidence->rule, field_text(saved, "rule"));
    evidence->value = field_or_nan(saved, "value");
    evidence->bound = field_or_nan(saved, "bound");
    text_clean(evidence->unit, sizeof evidence->unit, field_text(saved, "unit"));
    evidence->is_against_usual = field_flag(saved, "is_against_usual");
}

static void write_latency(json_t *saved, const struct cell_latency *latency)
{
    field_set_flag(saved, "is_end_to_end", latency->is_end_to_end);
    field_set_integer(saved, "count", latency->count);
    field_set_number(saved, "p50_ms", latency->p50_ms);
    field_set_number(saved, "p95_ms", latency->p95_ms);
}

static struct cell_latency read_latency(const json_t *saved)
{
    return (struct cell_latency){
        .is_end_to_end = field_flag(saved, "is_end_to_end"),
        .count = field_integer(saved, "count"),
        .p50_ms = field_or_nan(saved, "p50_ms"),
        .p95_ms = field_or_nan(saved, "p95_ms"),
    };
}

static json_t *write_alert(const struct alert *alert)
{
    json_t *saved = json_object();
    field_set_text(saved, "kind", ALERT_KIND_NAMES[alert->kind]);
    field_set_text(saved, "target", alert->target);
    field_set_text(saved, "region", alert->region);
    field_set_integer(saved, "run", alert->run);
    field_set_flag(saved, "lacks_past", alert->lacks_past);
    field_set_integer(saved, "observed_at_us", alert->observed_at_us);
    field_set_integer(saved, "requests_wanted", alert->requests.wanted);
    field_set_integer(saved, "requests_failed", alert->requests.failed);
    write_latency(field_object(saved, "latency"), &alert->latency);
    write_state(saved, &alert->state);
    write_evidence(saved, &alert->evidence);
    return saved;
}

static struct alert *read_alert(enum alert_kind kind, const json_t *saved)
{
    struct alert *alert = memory_new(1, sizeof *alert);
    alert->kind = kind;
    text_clean(alert->target, sizeof alert->target, field_text(saved, "target"));
    text_clean(alert->region, sizeof alert->region, field_text(saved, "region"));
    alert->run = field_integer(saved, "run");
    alert->lacks_past = field_flag(saved, "lacks_past");
    alert->observed_at_us = field_integer(saved, "observed_at_us");
    alert->requests.wanted = field_integer(saved, "requests_wanted");
    alert->requests.failed = field_integer(saved, "requests_failed");
    alert->latency = read_latency(json_object_get(saved, "latency"));
    alert->state = read_state(saved);
    read_evidence(&alert->evidence, saved);
    return alert;
}

json_t *saved_alerts_write(const struct schedule_alerts *alerts)
{
    json_t *list = json_array();
    for (guint i = 0; i < alerts->alerts->len; i++)
        json_array_append_new(list, write_alert(alerts->alerts->pdata[i]));
    json_t *saved = json_pack("{so}", "alerts", list);
    field_set_integer(saved, "last_run", alerts->last_run);
    field_set_integer(saved, "reminded_at_us", alerts->reminded_at_us);
    field_set_integer(saved, "remind_ns", alerts->rules.remind_ns);
    field_set_flag(saved, "skipped_since_last_run", alerts->skipped_since_last_run);
    field_set_flag(saved, "missed_before_upgrade", alerts->missed_before_upgrade);
    return saved;
}

struct schedule_alerts *saved_alerts_read(const char *name, const json_t *saved)
{
    struct schedule_alerts *alerts = schedule_alerts_new(name);
    size_t i = 0;
    const json_t *alert = NULL;
    json_array_foreach (json_object_get(saved, "alerts"), i, alert) {
        int kind = text_index(ALERT_KIND_NAMES, field_text(alert, "kind"));
        if (kind >= 0)
            g_ptr_array_add(alerts->alerts, read_alert((enum alert_kind)kind, alert));
    }
    alerts->last_run = field_integer(saved, "last_run");
    alerts->reminded_at_us = field_integer(saved, "reminded_at_us");
    alerts->rules.remind_ns = field_integer(saved, "remind_ns");
    alerts->skipped_since_last_run = field_flag(saved, "skipped_since_last_run");
    alerts->missed_before_upgrade = field_flag(saved, "missed_before_upgrade");
    return alerts;
}
