#include "coordinator/analysis/findings.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/text.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/analysis/target_findings.h"

enum {
    UNCERTAIN_CLOCK_MS = 150,
    STALL_MS = 500,
    LEAST_STRAIN_S = 2
};

void findings_add(json_t *findings, const char *code, const char *target, const char *format, ...)
{
    char text[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct error clean;
    error_set(&clean, "%s%s%s", target ? target : "", target ? ": " : "", text);
    json_array_append_new(findings, json_pack("{ss ss}", "code", code, "text", clean.text));
}

static void find_lost_agent(json_t *findings, const json_t *agent)
{
    static const char *const losses[] = {"lost", "lease", "shutdown", "spool", "late", NULL};
    if (text_index(losses, field_text(agent, "state")) < 0 && field_integer(agent, "missing") == 0)
        return;
    bool ran_to_the_end = field_is(agent, "state", "done") || field_is(agent, "state", "late");
    struct buffer how = {0};
    buffer_append_text(&how, ran_to_the_end ? "fell short" : "was lost");
    if (!ran_to_the_end && field_is_set(agent, "ended_after_s"))
        buffer_format(&how, " %s into the run",
                      label_seconds(field_number(agent, "ended_after_s")).text);
    if (field_text(agent, "detail")[0])
        buffer_format(&how, ": %s", field_text(agent, "detail"));
    bool is_unsettled = field_is(agent, "state", "lost");
    findings_add(findings, "agent_lost", NULL,
                 "Agent %s in %s %s. Its load was not handed on. "
                 "It started %s%s requests, and %s are recorded.%s",
                 field_text(agent, "name"), field_text(agent, "region"), how.data,
                 is_unsettled ? "at least " : "", label_count(field_number(agent, "started")).text,
                 label_count(field_number(agent, "recorded")).text,
                 is_unsettled
                     ? " Any spool that it left is added once an agent delivers it to this store."
                     : "");
    buffer_fini(&how);
}

static void find_absent_region(json_t *findings, const json_t *agent)
{
    if (field_is(agent, "state", "absent"))
        findings_add(
            findings, "region_missing", NULL,
            "Region %s had no agent, so the run went ahead without it. Its load was not handed on.",
            field_text(agent, "region"));
}

static void find_sharing(json_t *findings, const json_t *events)
{
    const json_t *first = json_object_get(fields_find(events, "kind", "shared"), "event");
    if (!first)
        return;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(events); i++)
        count += field_is(json_array_get(events, i), "kind", "shared");
    struct buffer others = {0};
    if (count > 1)
        buffer_format(&others, " and %zu more", count - 1);
    findings_add(findings, "shared", NULL,
                 "It shared its agents with run %lld (%s)%s. "
                 "If they load the same server, these numbers include that load.",
                 (long long)field_integer(first, "run"), field_text(first, "name"),
                 buffer_text(&others));
    buffer_fini(&others);
}

static void find_uncertain_clock(json_t *findings, const json_t *agents)
{
    const json_t *worst = NULL;
    size_t i = 0;
    const json_t *agent = NULL;
    json_array_foreach (agents, i, agent) {
        if (field_number(agent, "clock_error_ms") > field_number(worst, "clock_error_ms"))
            worst = agent;
    }
    if (field_number(worst, "clock_error_ms") > UNCERTAIN_CLOCK_MS)
        findings_add(findings, "clock_uncertain", NULL,
                     "The clock of agent %s is known only within %.0f ms. "
                     "Its latencies are exact, but its start and its place on the timeline are "
                     "that uncertain. Put the coordinator nearer to it.",
                     field_text(worst, "name"), field_number(worst, "clock_error_ms"));
}

static void find_strain(json_t *findings, const json_t *agent)
{
    const json_t *loop = json_object_get(agent, "loop");
    double strained_s = field_number(loop, "strained_s");
    double stall_ms = field_number(loop, "delay_max_ms");
    if (stall_ms >= STALL_MS)
        findings_add(findings, "generator_overloaded", NULL,
                     "Agent %s stood still for %s, so the longest waits here may be its own. "
                     "Look for a pause, swapping or a busy machine.",
                     field_text(agent, "name"), label_seconds(stall_ms / 1000).text);
    else if (strained_s >= fmax(LEAST_STRAIN_S, field_number(loop, "watched_s") / 100))
        findings_add(findings, "generator_overloaded", NULL,
                     "Agent %s could not keep up for %s of %s: it used up to %.0f%% of a core, "
                     "and its loop ran %s ms late at p99. Its times may be that much too high. "
                     "Add agents, or give it a core of its own.",
                     field_text(agent, "name"), label_seconds(strained_s).text,
                     label_seconds(field_number(loop, "watched_s")).text,
                     100 * field_number(loop, "peak_cpu"),
                     label_value(field_number(loop, "delay_p99_ms")).text);
}

static void find_held_back_load(json_t *findings, const json_t *row)
{
    const json_t *event = json_object_get(row, "event");
    if (field_is(row, "kind", "held_back"))
        findings_add(findings, "generator_overloaded", NULL,
                     "Agent %s held requests back, first %s into the run, because of %.64s. "
                     "The server got less load than planned; raise that limit or add agents.",
                     field_text(row, "agent"),
                     label_seconds(field_number(event, "at_us") / 1e6).text,
                     field_text(event, "limit"));
}

json_t *findings_make(const json_t *summary, const struct plan *plan, const json_t *events)
{
    json_t *findings = json_array();
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (json_object_get(summary, "agents"), i, item) {
        find_lost_agent(findings, item);
        find_absent_region(findings, item);
        find_strain(findings, item);
    }
    find_sharing(findings, events);
    json_array_foreach (events, i, item)
        find_held_back_load(findings, item);
    for (size_t target = 0; target < plan->target_count; target++)
        target_findings_add(findings, summary_target(summary, target), plan,
                            &plan->targets[target]);
    find_uncertain_clock(findings, json_object_get(summary, "agents"));
    return findings;
}

void finding_describe(struct buffer *text, const json_t *finding)
{
    buffer_format(text, "%s [%s]", field_text(finding, "text"), field_text(finding, "code"));
}
