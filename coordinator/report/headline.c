#include "coordinator/report/headline.h"

#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/analysis/sweep.h"

static void describe_slowest_region(struct buffer *text, const json_t *summary)
{
    const json_t *slowest = NULL;
    const char *where = "";
    size_t on_target = 0;
    for (size_t target = 0; target < summary_target_count(summary); target++) {
        const char *region = NULL;
        json_t *group = NULL;
        json_object_foreach (json_object_get(summary_target(summary, target), "regions"), region,
                             group) {
            const json_t *ttft = json_object_get(group, "ttft_ms");
            if (field_number(ttft, "p95") <= field_number(slowest, "p95"))
                continue;
            slowest = ttft;
            where = region;
            on_target = target;
        }
    }
    if (!slowest)
        return;
    buffer_format(text, "95%% of answers began within %s ms in %s",
                  label_value(field_number(slowest, "p95")).text, where);
    if (summary_target_count(summary) > 1)
        buffer_format(text, " on %s", summary_target_name(summary, on_target));
    bool is_alone = summary_target_count(summary) == 1 &&
                    json_object_size(json_object_get(summary, "regions")) == 1;
    buffer_append_text(text, is_alone ? "." : ", the slowest.");
}

static void describe_steps(struct buffer *text, const json_t *sweep)
{
    const json_t *steps = json_object_get(sweep, "steps");
    const json_t *highest_met = NULL;
    size_t met = 0;
    size_t i = 0;
    const json_t *step = NULL;
    json_array_foreach (steps, i, step) {
        if (field_flag(step, "met")) {
            met++;
            highest_met = step;
        }
    }
    buffer_format(text, "A sweep of %s in %zu steps.", field_text(sweep, "parameter"),
                  json_array_size(steps));
    if (json_array_size(json_object_get(json_array_get(steps, 0), "slo")) == 0)
        return;
    if (highest_met)
        buffer_format(text, " The SLOs are met in %zu, of which the highest is %g.", met,
                      field_number(highest_met, "value"));
    else
        buffer_append_text(text, " None meets the SLOs.");
}

static void describe_sweep(struct buffer *text, const json_t *sweep)
{
    if (json_object_get(sweep, "capacity")) {
        buffer_append_text(text, "Capacity: ");
        sweep_describe_capacity(text, sweep);
        buffer_append_text(text, ".");
    } else {
        describe_steps(text, sweep);
    }
}

const char *headline_describe(struct buffer *text, const json_t *summary)
{
    const json_t *run = json_object_get(summary, "run");
    const json_t *checks = json_object_get(summary, "slo");
    size_t missed = 0;
    for (size_t i = 0; i < json_array_size(checks); i++)
        missed += !field_flag(json_array_get(checks, i), "met");
    if (field_is_set(run, "reason"))
        buffer_format(text, "The run %s: %s. ",
                      field_is(run, "state", "failed") ? "failed" : "is incomplete",
                      field_text(run, "reason"));
    if (missed > 0)
        buffer_format(text, "%zu of %zu SLO checks missed. ", missed, json_array_size(checks));
    else if (json_array_size(checks) > 0)
        buffer_append_text(text, "Every SLO is met. ");
    if (json_object_get(summary, "sweep"))
        describe_sweep(text, json_object_get(summary, "sweep"));
    else
        describe_slowest_region(text, summary);
    if (field_is_set(run, "reason") || !summary_meets_slos(summary))
        return "bad";
    return json_array_size(checks) > 0 ? "good" : "plain";
}
