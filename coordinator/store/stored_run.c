#include "coordinator/store/stored_run.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/takeover.h"
#include "common/text.h"

const char *const RUN_STATE_NAMES[] = {
    [RUN_WAITING] = "waiting",       [RUN_RUNNING] = "running", [RUN_COMPLETE] = "complete",
    [RUN_INCOMPLETE] = "incomplete", [RUN_FAILED] = "failed",   NULL,
};

const char *stored_run_state_name(enum stored_run_state state)
{
    return RUN_STATE_NAMES[state];
}

enum stored_run_state stored_run_state_named(const char *name)
{
    int index = text_index(RUN_STATE_NAMES, name);
    return index < 0 ? RUN_INCOMPLETE : (enum stored_run_state)index;
}

bool stored_run_state_is_live(enum stored_run_state state)
{
    return state == RUN_WAITING || state == RUN_RUNNING;
}

static int64_t read_time(const json_t *row, const char *column)
{
    return field_is_set(row, column) ? field_integer(row, column) : NO_TIME;
}

static json_t *read_document(const json_t *row, const char *column)
{
    return field_is_set(row, column) ? json_object_get(row, column) : NULL;
}

static const char *read_text_or_null(const json_t *row, const char *column)
{
    return json_string_value(json_object_get(row, column));
}

/* Negative if it is absent. */
static int64_t read_count(const json_t *event, const char *key)
{
    return json_is_integer(json_object_get(event, key)) ? field_integer(event, key) : -1;
}

static bool has_consistent_timing(const struct loop_stats *loop)
{
    return loop->stamped_token_events >= 0 && loop->token_events >= loop->stamped_token_events &&
           loop->error_p99_us >= 0 && loop->error_max_us >= loop->error_p99_us;
}

static struct loop_stats read_loop_stats(const json_t *event)
{
    struct loop_stats loop = {
        .is_known = json_is_object(event),
        .cpu = field_number(event, "cpu"),
        .peak_cpu = field_number(event, "peak_cpu"),
        .delay_p99_us = field_integer(event, "delay_p99_us"),
        .delay_max_us = field_integer(event, "delay_max_us"),
        .strained_us = field_integer(event, "strained_us"),
        .watched_us = field_integer(event, "watched_us"),
        .workers = greatest(1, field_integer(event, "workers")),
        .token_events = read_count(event, "token_events"),
        .stamped_token_events = read_count(event, "stamped_token_events"),
        .error_p99_us = read_count(event, "error_p99_us"),
        .error_max_us = read_count(event, "error_max_us"),
    };
    loop.has_timing = has_consistent_timing(&loop);
    return loop;
}

/* An agent cannot be working on a run that no coordinator drives. */
static struct stored_agent read_agent(const json_t *row, bool is_driven)
{
    struct stored_agent agent = {
        .source = field_text(row, "process"),
        .process =
            field_text(row, field_is_set(row, "agent_process") ? "agent_process" : "process"),
        .name = field_text(row, "name"),
        .region = field_text(row, "region"),
        .serial = field_text(row, "serial"),
        .state = agent_state_named(field_text(row, "state")),
        .state_name = field_text(row, "state"),
        .detail = read_text_or_null(row, "detail"),
        .failed_target = read_text_or_null(row, "failed_target"),
        .ended_us = read_time(row, "ended_us"),
        .started = field_integer(row, "started"),
        .recorded = field_integer(row, "recorded"),
        .measured = field_integer(row, "measured"),
        .succeeded = field_integer(row, "succeeded"),
        .batches = field_integer(row, "last_sequence"),
        .clock_offset_ms = field_or_nan(row, "clock_offset_ms"),
        .clock_error_ms = field_or_nan(row, "clock_error_ms"),
        .loop = read_loop_stats(json_object_get(row, "strain")),
        .readiness = read_document(row, "readiness"),
        .took_over_us = read_time(row, "took_over_us"),
        .share = read_document(row, "share"),
        .takeover = read_document(row, "takeover"),
        .most_tokens = field_or_nan(row, "most_tokens"),
        .most_cost = field_or_nan(row, "most_cost"),
    };
    struct takeover takeover = takeover_from_json(agent.takeover);
    agent.is_seamless = agent.takeover && takeover.from_ns == 0;
    agent.inherited_start_us =
        takeover.from_ns > 0 ? takeover.measuring_start_ns / MICROSECOND_NS : NO_TIME;
    if (agent.state == AGENT_WORKING && !is_driven) {
        agent.state = AGENT_LOST;
        agent.state_name = agent_state_name(AGENT_LOST);
    }
    return agent;
}

/* The nearest before it, since a sweep lists the agents of all its steps. */
static void link_to_predecessor(struct stored_run *run, size_t index, const char *source)
{
    for (size_t i = index; source && i-- > 0;) {
        if (text_equals(run->agents[i].source, source)) {
            run->agents[i].successor = &run->agents[index];
            run->agents[index].predecessor = &run->agents[i];
            return;
        }
    }
}

static void read_agents(struct stored_run *run, const json_t *rows, bool is_driven)
{
    run->agent_count = json_array_size(rows);
    run->agents = memory_new(run->agent_count, sizeof *run->agents);
    for (size_t i = 0; i < run->agent_count; i++) {
        run->agents[i] = read_agent(json_array_get(rows, i), is_driven);
        link_to_predecessor(run, i, read_text_or_null(json_array_get(rows, i), "predecessor"));
        run->measured += run->agents[i].measured;
        run->succeeded += run->agents[i].succeeded;
        run->batches += run->agents[i].batches;
    }
}

static void read_sharing(struct stored_run *run, const json_t *ids)
{
    run->shared_count = json_array_size(ids);
    run->shared_with = memory_new(run->shared_count, sizeof *run->shared_with);
    for (size_t i = 0; i < run->shared_count; i++)
        run->shared_with[i] = json_integer_value(json_array_get(ids, i));
}

static void read_sweep_settings(struct stored_run *run)
{
    const json_t *sweep = read_document(run->plan, "sweep");
    run->swept_parameter = sweep ? field_text(sweep, "parameter") : NULL;
    run->finds_capacity = field_flag(sweep, "finds_capacity");
    run->step_count = field_integer(run->row, "step_count");
    run->step_value = field_or_nan(run->plan, "step");
}

static const struct stored_agent *first_agent_in(const struct stored_run *run,
                                                 enum agent_state state)
{
    for (size_t i = 0; i < run->agent_count; i++) {
        if (run->agents[i].state == state)
            return &run->agents[i];
    }
    return NULL;
}

/* The target whose URL stands between those words at the start of the sentence; NULL unless there
 * is exactly one. */
static const char *only_target_in(const struct stored_run *run, const char *sentence,
                                  const char *before, const char *after)
{
    const char *name = NULL;
    size_t matches = 0;
    const json_t *targets = json_object_get(run->plan, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        struct reason start;
        reason_set(&start, "%s%s%s", before, field_text(target, "url"), after);
        if (text_starts_with(sentence, start.text)) {
            name = field_text(target, "name");
            matches++;
        }
    }
    return matches == 1 ? name : NULL;
}

/* COMPATIBILITY WITH 0.1.0. Its agents and its stores give these facts only as sentences, which
 * are therefore frozen here. Nothing else may match text that is meant for people. */
static void read_sentences_of_0_1_0(struct stored_run *run)
{
    if (run->stop_cause == STOP_CAUSE_UNKNOWN &&
        text_equals(run->stop_reason, "it was stopped by hand"))
        run->stop_cause = STOP_CAUSE_BY_HAND;

    for (size_t i = 0; i < run->agent_count; i++) {
        struct stored_agent *failed = &run->agents[i];
        if (failed->state == AGENT_FAILED && !failed->failed_target && failed->detail)
            failed->failed_target =
                only_target_in(run, failed->detail, "the preflight to ", " failed: ");
    }

    const struct stored_agent *agent = first_agent_in(run, AGENT_REACHED_LIMIT);
    if (run->preflight_limit != LIMIT_NONE || run->has_started || !agent || !agent->detail)
        return;
    if (strstr(agent->detail, "token limit is too small even for the preflight"))
        run->preflight_limit = LIMIT_TOKENS;
    else if (strstr(agent->detail, "cost limit is too small even for the preflight"))
        run->preflight_limit = LIMIT_COST;
}

bool stored_agent_has_not_taken_over(const struct stored_agent *agent)
{
    return agent->predecessor && agent->took_over_us == NO_TIME && agent->started == 0;
}

bool stored_agent_handed_on_whole(const struct stored_agent *agent)
{
    if (agent->recorded < agent->started)
        return false;
    for (agent = agent->successor; agent && agent->is_seamless; agent = agent->successor) {
        if (agent->state == AGENT_WORKING || !stored_agent_has_not_taken_over(agent))
            return true;
    }
    return false;
}

struct share_gap stored_agent_gap(const struct stored_agent *agent)
{
    const struct stored_agent *next = agent->successor;
    while (next && next->took_over_us == NO_TIME)
        next = next->successor;
    if (!next || stored_agent_has_not_taken_over(agent) || stored_agent_handed_on_whole(agent))
        return (struct share_gap){0};
    int64_t from_us = agent->ended_us == NO_TIME ? next->took_over_us : agent->ended_us;
    return (struct share_gap){least(from_us, next->took_over_us), next->took_over_us, next};
}

/* The first that did not do and deliver its whole share, or NULL. */
static const struct stored_agent *find_unfinished(const struct stored_run *run)
{
    for (size_t i = 0; i < run->agent_count; i++) {
        const struct stored_agent *agent = &run->agents[i];
        bool is_done = agent->state == AGENT_DONE && agent->recorded >= agent->started;
        bool was_passed_over = agent->successor && stored_agent_has_not_taken_over(agent);
        if (!is_done && !was_passed_over && !stored_agent_handed_on_whole(agent))
            return agent;
    }
    return NULL;
}

static void explain_shortfall(struct stored_run *run, const struct stored_agent *unfinished)
{
    if (run->stop_reason)
        reason_set(&run->reason, "%s", run->stop_reason);
    else if (run->ended_at_us == NO_TIME)
        reason_set(&run->reason, "its coordinator ended before it did");
    else if (unfinished && unfinished->state == AGENT_ABSENT)
        reason_set(&run->reason, "region %s had no agent", unfinished->region);
    else if (unfinished && unfinished->state == AGENT_REFUSED)
        reason_set(&run->reason, "agent %s refused the run: %s", unfinished->name,
                   unfinished->detail);
    else if (unfinished && stored_agent_gap(unfinished).ended_by)
        reason_set(&run->reason, "region %s had a gap before agent %s took over from %s",
                   unfinished->region, stored_agent_gap(unfinished).ended_by->name,
                   unfinished->name);
    else
        reason_set(&run->reason, "agent %s did not do, or deliver, its whole share",
                   unfinished ? unfinished->name : "");
}

static void work_out_final_state(struct stored_run *run)
{
    bool sweep_was_cut_short =
        stored_run_has_steps(run) && (run->stop_reason || run->ended_at_us == NO_TIME);
    bool fell_short = !run->went_to_its_end || sweep_was_cut_short || run->agent_count == 0;
    if (fell_short)
        explain_shortfall(run, find_unfinished(run));
    if (run->succeeded > 0) {
        run->state = fell_short ? RUN_INCOMPLETE : RUN_COMPLETE;
        return;
    }
    run->state = RUN_FAILED;
    if (!reason_is_set(&run->reason))
        reason_set(&run->reason, "no request succeeded");
}

static enum stop_cause read_stop_cause(const json_t *row)
{
    if (!field_is_set(row, "stop_reason"))
        return STOP_CAUSE_NONE;
    return stop_cause_named(field_text(row, "stop_cause"));
}

static struct stored_run read_columns(json_t *row)
{
    json_t *resume_state = read_document(row, "served");
    return (struct stored_run){
        .row = json_incref(row),
        .id = field_integer(row, "id"),
        .key = field_text(row, "key"),
        .name = field_text(row, "name"),
        .parent = field_text(row, "parent"),
        .schedule = field_text(resume_state, "schedule"),
        .spec = json_object_get(row, "spec"),
        .plan = json_object_get(row, "plan"),
        .resume_state = resume_state,
        .origin_us = field_integer(row, "origin_us"),
        .started_at_us = read_time(row, "started_at_us"),
        .ended_at_us = read_time(row, "ended_at_us"),
        .stop_cause = read_stop_cause(row),
        .stop_reason = read_text_or_null(row, "stop_reason"),
        .preflight_limit = limit_kind_named(field_text(row, "preflight_limit")),
        .was_refused = field_integer(row, "was_refused") != 0,
        .has_started =
            field_is_set(row, "started_at_us") || field_integer(row, "started_steps") > 0,
    };
}

static void read_saved_results(struct stored_run *run)
{
    const json_t *ttfts = read_document(run->row, "ttft");
    run->status = read_text_or_null(run->row, "status");
    if (!run->status || !ttfts)
        return;
    run->ttfts = g_array_new(false, false, sizeof(struct target_ttft));
    for (size_t i = 0; i < json_array_size(ttfts); i++) {
        const json_t *fields = json_array_get(ttfts, i);
        struct target_ttft ttft = {
            .count = field_integer(fields, "count"),
            .p50_ms = field_or_nan(fields, "p50_ms"),
            .p95_ms = field_or_nan(fields, "p95_ms"),
        };
        text_clean(ttft.target, sizeof ttft.target, field_text(fields, "target"));
        g_array_append_val(run->ttfts, ttft);
    }
}

struct stored_run *stored_run_new(json_t *row, json_t *agent_rows, bool is_driven)
{
    struct stored_run *run = memory_new(1, sizeof *run);
    *run = read_columns(row);
    json_object_set(row, "agents", agent_rows);
    read_agents(run, agent_rows, is_driven);
    read_sharing(run, json_object_get(row, "shared_with"));
    read_sweep_settings(run);
    read_sentences_of_0_1_0(run);

    run->went_to_its_end = find_unfinished(run) == NULL;
    if (is_driven)
        run->state = run->agent_count > 0 ? RUN_RUNNING : RUN_WAITING;
    else
        work_out_final_state(run);
    if (!is_driven && field_integer(row, "status_batches") == run->batches)
        read_saved_results(run);
    return run;
}

struct stored_run *stored_run_copy(const struct stored_run *run)
{
    return stored_run_new(run->row, json_object_get(run->row, "agents"),
                          stored_run_state_is_live(run->state));
}

void stored_run_free(struct stored_run *run)
{
    if (!run)
        return;
    json_decref(run->row);
    free(run->agents);
    free(run->shared_with);
    g_clear_pointer(&run->ttfts, g_array_unref);
    free(run);
}

int64_t stored_agent_missing_records(const struct stored_agent *agent)
{
    return agent->state == AGENT_WORKING ? 0 : greatest(0, agent->started - agent->recorded);
}

const char *stored_run_discovered_model(const struct stored_run *run, size_t target,
                                        const char *region)
{
    const char *first = "";
    for (size_t i = 0; i < run->agent_count; i++) {
        const char *model = field_text(json_array_get(run->agents[i].readiness, target), "model");
        if (model[0] && text_equals(run->agents[i].region, region))
            return model;
        first = first[0] ? first : model;
    }
    return first;
}

int64_t stored_run_preflight_connections(const struct stored_run *run, size_t target)
{
    int64_t total = 0;
    for (size_t i = 0; i < run->agent_count; i++) {
        const json_t *readiness = json_array_get(run->agents[i].readiness, target);
        total += greatest(0, least(field_integer(readiness, "connections"), INT32_MAX));
    }
    return total;
}
