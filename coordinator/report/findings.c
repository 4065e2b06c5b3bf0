#include "coordinator/report/findings.h"

#include <math.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/input/quantity.h"
#include "common/text.h"
#include "coordinator/report/summary.h"

/* Takes over the text. */
static void add(json_t *findings, const char *code, struct buffer *text)
{
    json_array_append_new(findings, json_pack("{ss ss}", "code", code, "text", buffer_text(text)));
    buffer_fini(text);
}

static struct label label_seconds(double seconds)
{
    return label_duration(llround(seconds * 10) * (SECOND_NS / 10));
}

static void find_lost_agent(json_t *findings, const json_t *agent)
{
    static const char *const losses[] = {"lost", "lease", "shutdown", "spool", "late", NULL};
    if (text_index(losses, field_text(agent, "state")) < 0 && field_integer(agent, "missing") == 0)
        return;
    struct buffer text = {0};
    buffer_format(&text, "Agent %s in %s was lost", field_text(agent, "name"),
                  field_text(agent, "region"));
    if (field_is_set(agent, "ended_after_s"))
        buffer_format(&text, " %s into the run",
                      label_seconds(field_number(agent, "ended_after_s")).text);
    if (field_text(agent, "detail")[0])
        buffer_format(&text, ": %s", field_text(agent, "detail"));
    buffer_format(&text,
                  ". Its load was not handed on. It is known to have started %s requests, and %s "
                  "are recorded.",
                  label_count(field_number(agent, "started")).text,
                  label_count(field_number(agent, "recorded")).text);
    if (field_is(agent, "state", "lost"))
        buffer_append_text(
            &text, " What it spooled is added when it next reaches a coordinator with this store.");
    add(findings, "agent_lost", &text);
}

static void find_held_back_load(json_t *findings, const json_t *row)
{
    const json_t *event = json_object_get(row, "event");
    if (field_is(row, "kind", "stalled")) {
        struct buffer text = {0};
        buffer_format(
            &text, "Agent %s stood still for %s, so the longest waits here may be its own.",
            field_text(row, "agent"), label_seconds(field_number(event, "for_us") / 1e6).text);
        add(findings, "generator_overloaded", &text);
    }
    if (!field_is(row, "kind", "held_back"))
        return;
    char limit[NAME_BYTES];
    text_clean(limit, sizeof limit, field_text(event, "limit"));
    struct buffer text = {0};
    buffer_format(&text,
                  "Agent %s held requests back, first %s into the run, because of %s. The server "
                  "got less load than planned; raise that limit or add agents.",
                  field_text(row, "agent"), label_seconds(field_number(event, "at_us") / 1e6).text,
                  limit);
    add(findings, "generator_overloaded", &text);
}

static void find_estimated_tokens(json_t *findings, const json_t *summary, size_t target)
{
    const json_t *all = json_object_get(summary_target(summary, target), "all");
    if (field_integer(all, "counted_by_chunks") == 0)
        return;
    struct buffer text = {0};
    buffer_format(&text,
                  "%s gave no token counts for %s of %s answers. Each event was counted as one "
                  "token, so TPOT is too high and tokens/s too low if events hold several.",
                  summary_target_count(summary) > 1 ? summary_target_name(summary, target)
                                                    : "The server",
                  label_count(field_number(all, "counted_by_chunks")).text,
                  label_count(field_number(all, "ok")).text);
    add(findings, "tokens_estimated", &text);
}

json_t *findings_make(const json_t *summary, const json_t *events)
{
    json_t *findings = json_array();
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (json_object_get(summary, "agents"), i, item)
        find_lost_agent(findings, item);
    json_array_foreach (events, i, item)
        find_held_back_load(findings, item);
    for (size_t target = 0; target < summary_target_count(summary); target++)
        find_estimated_tokens(findings, summary, target);
    return findings;
}
