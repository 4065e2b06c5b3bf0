#include "coordinator/analysis/assessment.h"

#include <math.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/wire/message.h"
#include "coordinator/analysis/run_snapshot.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/store/sql.h"

/* An agent's own count has its warm-up and preflight too, but a lost agent gives none. */
static bool read_spending(struct spending *spent, const struct snapshot *snapshot,
                          struct error *error)
{
    for (size_t i = 0; i < summary_target_count(snapshot->summary); i++) {
        const json_t *all = json_object_get(summary_target(snapshot->summary, i), "all");
        const json_t *tokens = json_object_get(all, "total_tokens");
        spent->tokens += field_number(tokens, "input") + field_number(tokens, "output");
        spent->cost += field_number(all, "cost");
    }
    json_t *rows = sql_rows(snapshot->database,
                            "SELECT total(json_extract(event_json, '$.spent_tokens')) AS tokens,"
                            " total(json_extract(event_json, '$.spent_cost')) AS cost"
                            " FROM events WHERE run = ?",
                            json_pack("[O]", json_object_get(snapshot->run, "id")), error);
    bool read = rows != NULL;
    spent->tokens = fmax(spent->tokens, field_number(json_array_get(rows, 0), "tokens"));
    spent->cost = fmax(spent->cost, field_number(json_array_get(rows, 0), "cost"));
    json_decref(rows);
    return read;
}

static void describe_miss(struct buffer *text, const json_t *verdict, bool names_target)
{
    buffer_format(text, "%s%s in %s", text->length ? "; " : "", field_text(verdict, "rule"),
                  field_text(verdict, "region"));
    if (names_target)
        buffer_format(text, " for %s", field_text(verdict, "target"));
    if (field_is_set(verdict, "value"))
        buffer_format(text, " was %s %s", label_value(field_number(verdict, "value")).text,
                      field_text(verdict, "unit"));
    else
        buffer_append_text(text, " was not met, since requests failed or were never sent");
}

static bool sent_anything(const json_t *summary, const json_t *verdict)
{
    const json_t *targets = json_object_get(summary, "targets");
    const json_t *groups =
        targets ? json_object_get(targets, field_text(verdict, "target")) : summary;
    const json_t *region =
        json_object_get(json_object_get(groups, "regions"), field_text(verdict, "region"));
    return summary_wanted_requests(region) > 0;
}

/* A region whose agent was away says nothing about the server; a failed preflight does. */
static void judge_slos(struct assessment *assessment, const json_t *run, const json_t *summary)
{
    const json_t *verdicts = json_object_get(summary, "slo");
    struct buffer misses = {0};
    size_t i = 0;
    const json_t *verdict = NULL;
    json_array_foreach (verdicts, i, verdict) {
        if (!sent_anything(summary, verdict))
            continue;
        assessment->has_verdict = true;
        if (!field_flag(verdict, "met"))
            describe_miss(&misses, verdict, summary_target_count(summary) > 1);
    }
    if (!field_is_set(run, "started_at_us") &&
        fields_find(json_object_get(run, "agents"), "state", "failed")) {
        assessment->has_verdict = json_array_size(verdicts) > 0;
        buffer_append_text(&misses, field_text(run, "reason"));
    }
    assessment->has_verdict &= !field_is(run, "stop_reason", "it was stopped by hand");
    reason_set(&assessment->misses, "%s", buffer_text(&misses));
    buffer_fini(&misses);
}

static void note_lack_of_room(struct assessment *assessment, const json_t *run)
{
    if (field_flag(run, "has_started"))
        return;
    const json_t *agent = fields_find(json_object_get(run, "agents"), "state", "limit");
    const char *detail = field_text(agent, "detail");
    if (strstr(detail, "token limit is too small"))
        assessment->preflight_limit = LIMIT_TOKENS;
    if (strstr(detail, "cost limit is too small"))
        assessment->preflight_limit = LIMIT_COST;
}

bool assessment_make(struct assessment *assessment, const char *store_path, const char *run_key,
                     struct error *error)
{
    struct snapshot snapshot;
    *assessment = (struct assessment){0};
    bool made = snapshot_open(&snapshot, store_path, run_key, error) &&
                snapshot_summary(&snapshot, error) &&
                read_spending(&assessment->spent, &snapshot, error);
    if (made) {
        const json_t *run = snapshot.run;
        assessment->run = field_integer(run, "id");
        assessment->went_to_its_end = field_flag(run, "went_to_its_end");
        note_lack_of_room(assessment, run);
        assessment->passed =
            field_is(run, "state", "complete") && summary_meets_slos(snapshot.summary);
        reason_set(&assessment->reason, "%s", field_text(run, "reason"));
        judge_slos(assessment, run, snapshot.summary);
    }
    snapshot_close(&snapshot);
    return made;
}
