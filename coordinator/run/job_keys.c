#include "coordinator/run/job_keys.h"

#include "common/json_fields.h"
#include "coordinator/spec/key_source.h"

static void on_new_keys(void *argument)
{
    struct run_job *job = argument;
    if (job->controller)
        run_controller_send_keys(job->controller);
    timer_start(job->job_queue_timer, 0);
}

/* A run that was under way before a restart goes on, with the keys that its agents have. */
bool run_job_needs_keys_to_start(const struct run_job *job)
{
    return job->phase == RUN_JOB_WAITING && !job->request->stored &&
           !key_refresher_is_ready(job->keys);
}

void run_job_note_key_failure(struct run_job *job, const char *problem)
{
    struct reason note;
    reason_set(&note, "%s; the last key stays in use", problem);
    run_job_add_note(job, note.text);
    if (job->controller)
        run_controller_save_key_failure(job->controller, problem);
}

static void on_key_failure(void *argument, const char *problem)
{
    struct run_job *job = argument;
    if (run_job_needs_keys_to_start(job))
        timer_start(job->job_queue_timer, 0);
    else
        run_job_note_key_failure(job, problem);
}

/* For a resumed run whose submission was not stored: its client may send the keys again. */
static json_t *sources_for_client(const json_t *plan)
{
    json_t *sources = json_object();
    size_t i = 0;
    const json_t *target = NULL;
    json_array_foreach (json_object_get(plan, "targets"), i, target) {
        if (field_flag(target, "has_changing_key"))
            json_object_set_new(sources, field_text(target, "name"), key_source_for_client(NULL));
    }
    return sources;
}

void run_job_start_refreshing_keys(struct run_job *job)
{
    static const struct key_refresher_handlers handlers = {on_new_keys, on_key_failure};
    const struct spec *spec = &job->request->spec;
    json_t *sources = job->request->spec_is_complete || job->request->schedule[0] != '\0'
                          ? json_incref(spec->key_sources)
                          : sources_for_client(spec->plan);
    job->keys = key_refresher_new(job->context->loop, sources, &handlers, job);
    json_decref(sources);
}

bool run_job_awaits_keys(struct run_job *job)
{
    if (!run_job_needs_keys_to_start(job))
        return false;
    reason_set(&job->waiting_reason, "its key is being read");
    return true;
}

void run_job_count_refused_keys(struct run_job *job, const struct record_list *records)
{
    for (size_t i = 0; job->keys && i < records->count; i++) {
        const struct record *record = &records->items[i];
        if (record->http_status != 401 && record->http_status != 403)
            continue;
        job->refused_keys++;
        key_refresher_hurry(job->keys, record->target);
    }
}
