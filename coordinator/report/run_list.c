#include "coordinator/report/run_list.h"

#include <math.h>

#include "common/json_fields.h"
#include "coordinator/report/json_mapper.h"
#include "coordinator/statistics/confidence_interval.h"

static const char RUNS_KEY[] = "runs";
static const char PROGRESS_KEY[] = "progress";
static const char NEXT_BEFORE_KEY[] = "next_before";
static const char UNJUDGED_KEY[] = "unjudged";

static const char *null_if_empty(const char *text)
{
    return text[0] ? text : NULL;
}

static void describe_ttfts(struct listed_run *listed, const GArray *ttfts, struct arena *arena)
{
    listed->has_ttfts = true;
    listed->ttft_count = ttfts->len;
    listed->ttfts = arena_allocate(arena, ttfts->len, sizeof *listed->ttfts);
    for (guint i = 0; i < ttfts->len; i++) {
        const struct target_ttft *ttft = &g_array_index(ttfts, struct target_ttft, i);
        listed->ttfts[i] =
            (struct listed_ttft){ttft->target, ttft->count, ttft->p50_ms, ttft->p95_ms};
    }
}

static void describe_targets(struct listed_run *listed, const json_t *targets, struct arena *arena)
{
    size_t count = json_array_size(targets);
    listed->target_count = count;
    listed->target_name_count = count;
    listed->target_urls = arena_allocate(arena, count, sizeof *listed->target_urls);
    listed->target_names = arena_allocate(arena, count, sizeof *listed->target_names);
    for (size_t i = 0; i < count; i++) {
        listed->target_urls[i] = field_text(json_array_get(targets, i), "url");
        listed->target_names[i] = field_text(json_array_get(targets, i), "name");
    }
}

/* The result borrows from the run. */
static struct listed_run describe_run(const struct stored_run *run, struct arena *arena)
{
    json_t *labels = json_object_get(run->plan, "labels");
    struct listed_run listed = {
        .id = run->id,
        .key = run->key,
        .name = run->name,
        .state = run->state,
        .state_name = stored_run_state_name(run->state),
        .status = run->status,
        .requests = run->measured,
        .ok = run->succeeded,
        .shared_with = run->shared_with,
        .shared_count = run->shared_count,
        .parent = null_if_empty(run->parent),
        .has_started = run->has_started,
        .sends_documents = field_integer(json_object_get(run->plan, "prompt"), "documents") > 0,
        .was_refused = run->was_refused,
        .reason = null_if_empty(run->reason.text),
        .schedule = null_if_empty(run->schedule),
        .started_at = (double)run->origin_us / 1e6,
        .ended_at = run->ended_at_us == NO_TIME ? NAN : (double)run->ended_at_us / 1e6,
        .step = run->step_value,
        .labels = labels ? labels : arena_adopt_json(arena, json_object()),
        .sweep = {run->swept_parameter, run->finds_capacity, run->step_count},
    };
    if (run->ttfts)
        describe_ttfts(&listed, run->ttfts, arena);
    describe_targets(&listed, json_object_get(run->plan, "targets"), arena);
    return listed;
}

static void map_ttft(struct json_mapper *parent, const char *key, struct listed_ttft *ttft)
{
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "target", &ttft->target);
    map_integer(&mapper, "count", &ttft->count);
    map_number(&mapper, "p50", &ttft->p50_ms);
    map_number(&mapper, "p95", &ttft->p95_ms);
}

static void map_waits(struct json_mapper *mapper, struct listed_run *run)
{
    run->sends_documents = map_is_present(mapper, "e2e_ms", run->sends_documents);
    if (run->sends_documents)
        map_is_null(mapper, "ttft_ms", true);
    const char *key = run->sends_documents ? "e2e_ms" : "ttft_ms";
    run->has_ttfts = !map_is_null(mapper, key, !run->has_ttfts);
    if (run->has_ttfts)
        MAP_ARRAY(mapper, key, run->ttfts, run->ttft_count, map_ttft);
}

static void map_sweep(struct json_mapper *parent, const char *key, struct listed_sweep *sweep)
{
    if (map_is_null(parent, key, !sweep->parameter))
        return;
    struct json_mapper mapper = map_object(parent, key);
    map_text(&mapper, "parameter", &sweep->parameter);
    map_flag(&mapper, "finds_capacity", &sweep->finds_capacity);
    map_integer(&mapper, "steps", &sweep->step_count);
}

static void map_listed_run(struct json_mapper *mapper, struct listed_run *run)
{
    map_integer(mapper, "id", &run->id);
    map_text(mapper, "key", &run->key);
    map_text(mapper, "name", &run->name);
    map_run_state(mapper, "state", &run->state, &run->state_name);
    map_text_or_null(mapper, "status", &run->status);
    map_integer(mapper, "requests", &run->requests);
    map_integer(mapper, "ok", &run->ok);
    MAP_ARRAY(mapper, "shared_with", run->shared_with, run->shared_count, map_integer);
    map_text_or_null(mapper, "parent", &run->parent);
    MAP_ARRAY(mapper, "targets", run->target_urls, run->target_count, map_text);
    MAP_ARRAY(mapper, "target_names", run->target_names, run->target_name_count, map_text);
    map_flag(mapper, "has_started", &run->has_started);
    map_flag(mapper, "was_refused", &run->was_refused);
    map_json(mapper, PROGRESS_KEY, &run->progress);
    map_text_or_null(mapper, "reason", &run->reason);
    map_text_or_null(mapper, "schedule", &run->schedule);
    map_number(mapper, "started_at", &run->started_at);
    map_number(mapper, "ended_at", &run->ended_at);
    map_number(mapper, "step", &run->step);
    map_sweep(mapper, "sweep", &run->sweep);
    map_json(mapper, "labels", &run->labels);
    map_waits(mapper, run);
}

json_t *listed_run_to_json(const struct stored_run *run)
{
    struct arena arena = {0};
    struct listed_run listed = describe_run(run, &arena);
    struct json_mapper mapper = json_mapper_to_write(NULL);
    map_listed_run(&mapper, &listed);
    arena_fini(&arena);
    return mapper.json;
}

static json_t *runs_to_json(const GPtrArray *runs)
{
    json_t *listed = json_array();
    for (size_t i = 0; i < runs->len; i++)
        json_array_append_new(listed, listed_run_to_json(runs->pdata[i]));
    return listed;
}

static json_t *page_bound_to_json(int64_t id)
{
    return id == NO_PAGE ? json_null() : json_integer(id);
}

json_t *run_list_to_json(const struct run_page *page, json_t *names)
{
    json_t *list = json_pack("{so so}", RUNS_KEY, runs_to_json(page->runs), "names", names);
    json_object_set_new(list, NEXT_BEFORE_KEY, page_bound_to_json(page->next_before));
    json_object_set_new(list, "next_after", page_bound_to_json(page->next_after));
    field_set_integer(list, UNJUDGED_KEY, page->unjudged);
    json_object_set_new(list, "samples_needed",
                        json_pack("{sI sI}", "p50", (json_int_t)interval_samples_needed(50), "p95",
                                  (json_int_t)interval_samples_needed(95)));
    return list;
}

json_t *removed_runs_to_json(const GPtrArray *runs)
{
    return json_pack("{so}", RUNS_KEY, runs_to_json(runs));
}

json_t *run_list_runs(const json_t *list)
{
    return json_object_get(list, RUNS_KEY);
}

void listed_run_set_progress(json_t *json, json_t *progress)
{
    json_object_set_new(json, PROGRESS_KEY, progress);
}

struct listed_run listed_run_from_json(const json_t *json, struct arena *arena)
{
    struct listed_run run = {0};
    struct json_mapper mapper = json_mapper_to_read(json, arena);
    map_listed_run(&mapper, &run);
    return run;
}

struct run_list run_list_from_json(const json_t *json, struct arena *arena)
{
    struct run_list list = {
        .count = json_array_size(run_list_runs(json)),
        .next_before = field_integer(json, NEXT_BEFORE_KEY),
        .unjudged = field_integer(json, UNJUDGED_KEY),
    };
    list.runs = arena_allocate(arena, list.count, sizeof *list.runs);
    for (size_t i = 0; i < list.count; i++)
        list.runs[i] = listed_run_from_json(json_array_get(run_list_runs(json), i), arena);
    return list;
}

bool run_list_is_from_older_serve(const json_t *json)
{
    return !json_object_get(json, NEXT_BEFORE_KEY);
}
