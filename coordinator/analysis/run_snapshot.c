#include "coordinator/analysis/run_snapshot.h"

#include "coordinator/analysis/summarize.h"
#include "coordinator/analysis/verdict.h"
#include "coordinator/import/records_file.h"
#include "coordinator/store/store.h"

/* Takes over the database, which is NULL if it could not be opened. */
static enum run_lookup open_in(struct snapshot *snapshot, sqlite3 *database, const char *reference,
                               struct error *error)
{
    *snapshot = (struct snapshot){.database = database, .window = WHOLE_RUN};
    if (!database || !store_begin_snapshot(database, error))
        return RUN_UNREADABLE;
    return runs_find(database, reference, &snapshot->run, error);
}

enum run_lookup snapshot_open(struct snapshot *snapshot, const char *store_path,
                              const char *reference, struct error *error)
{
    return open_in(snapshot, store_open(store_path, STORE_TO_READ, error), reference, error);
}

bool snapshot_open_records_file(struct snapshot *snapshot, const char *path, struct error *error)
{
    return open_in(snapshot, records_file_load(path, error), "last", error) == RUN_FOUND;
}

GArray *snapshot_ttfts(const struct snapshot *snapshot)
{
    GArray *ttfts = g_array_new(false, false, sizeof(struct target_ttft));
    for (size_t i = 0; i < snapshot->summary->target_count; i++) {
        const struct target_summary *target = &snapshot->summary->targets[i];
        const struct metric_summary *wait = group_wait(&target->all, false);
        struct target_ttft ttft = {
            .count = wait->count,
            .p50_ms = wait->percentiles[PERCENTILE_50],
            .p95_ms = wait->percentiles[PERCENTILE_95],
        };
        text_clean(ttft.target, sizeof ttft.target, target->name);
        g_array_append_val(ttfts, ttft);
    }
    return ttfts;
}

static void save_status(const struct snapshot *snapshot)
{
    const struct stored_run *run = snapshot->run;
    if (!snapshot->summary || !window_is_whole_run(snapshot->window) || run->ttfts ||
        stored_run_state_is_live(run->state))
        return;
    GArray *ttfts = snapshot_ttfts(snapshot);
    runs_save_status(snapshot->database, run,
                     verdict_status_name(snapshot->summary->verdict.status), ttfts);
    g_array_unref(ttfts);
}

/* False if they should have been saved, and could not be. Before its start, a run's hour is not
 * settled. */
static bool save_usual_values(const struct snapshot *snapshot)
{
    const struct stored_run *run = snapshot->run;
    if (!snapshot->summary || !snapshot->summary->usuals.is_unsaved || !run->has_started)
        return true;
    return usual_values_save(snapshot->database, run->id, snapshot->summary->usuals.entries);
}

/* Such a step can change while the store's rows stay as they are. Its usual values are saved only
 * by a report on the step itself. */
static bool has_unsettled_step(const struct summary *summary)
{
    for (size_t i = 0; i < summary->sweep.step_count; i++) {
        const struct summary *step = summary->sweep.steps[i].summary;
        if (step->usuals.is_unsaved || stored_run_state_is_live(step->run.state))
            return true;
    }
    return false;
}

static void save_summary(const struct snapshot *snapshot)
{
    if (snapshot->summary_to_save && !has_unsettled_step(snapshot->summary))
        saved_summaries_save(snapshot->database, snapshot->run->id, &snapshot->fingerprint,
                             snapshot->summary_to_save);
}

void snapshot_close(struct snapshot *snapshot)
{
    if (save_usual_values(snapshot)) {
        save_status(snapshot);
        save_summary(snapshot);
    }
    json_decref(snapshot->summary_to_save);
    summary_free(snapshot->summary);
    stored_run_free(snapshot->run);
    store_close(snapshot->database);
}

const struct summary *snapshot_summary(struct snapshot *snapshot, struct error *error)
{
    if (!snapshot->summary)
        snapshot->summary = summarize(snapshot->database, snapshot->run, snapshot->window, error);
    return snapshot->summary;
}

json_t *snapshot_find_saved_summary(struct snapshot *snapshot)
{
    if (window_is_whole_run(snapshot->window))
        snapshot->fingerprint = saved_summaries_fingerprint(snapshot->database, snapshot->run);
    return saved_summaries_find(snapshot->database, snapshot->run->id, &snapshot->fingerprint);
}

void snapshot_save_summary(struct snapshot *snapshot, json_t *json)
{
    snapshot->summary_to_save = json_incref(json);
}
