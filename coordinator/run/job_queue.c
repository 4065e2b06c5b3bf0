#include "coordinator/run/job_queue.h"

#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/run/job_keys.h"

/* How often waiting jobs are checked: often in a job's first second, so that a run whose agents are
 * about to connect starts promptly. */
static const int64_t FAST_POLL_NS = 5 * MILLISECOND_NS;
static const int64_t SLOW_POLL_NS = 50 * MILLISECOND_NS;

static const int64_t LONGEST_WAIT_FOR_REGION_NS = 30 * SECOND_NS;

struct job_queue {
    struct run_context context;
    struct timer *timer;
    int64_t grace_ends_ns;
    bool is_halted;
    TAILQ_HEAD(, run_job) jobs; /* in the order that they were submitted */
};

static bool have_a_region_in_common(const struct spec *one, const struct spec *other)
{
    if (!one->regions || !other->regions)
        return true; /* a spec that names no region uses them all */
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (other->regions, region, weight) {
        if (json_object_get(one->regions, region))
            return true;
    }
    return false;
}

/* A job that this one must wait for, or NULL. */
static const struct run_job *find_job_ahead(const struct job_queue *queue,
                                            const struct run_job *job)
{
    const struct spec *spec = &job->request->spec;
    if (spec->is_shared)
        return NULL;
    bool came_earlier = true;
    const struct run_job *other = NULL;
    TAILQ_FOREACH (other, &queue->jobs, siblings) {
        if (other == job) {
            came_earlier = false;
            continue;
        }
        bool could_start = !other->is_short_of_agents && key_refresher_is_ready(other->keys);
        bool has_priority = other->has_begun || (came_earlier && could_start);
        if (has_priority && other->phase < RUN_JOB_CLOSING &&
            have_a_region_in_common(spec, &other->request->spec))
            return other;
    }
    return NULL;
}

static void start_run(struct job_queue *queue, struct run_job *job)
{
    run_job_start_run(job);
    const struct run_job *other = NULL;
    TAILQ_FOREACH (other, &queue->jobs, siblings) {
        if (other != job && other->controller && job->controller)
            run_controller_mark_sharing(job->controller, other->controller);
    }
}

static void wait_behind(struct run_job *job, const struct run_job *ahead, int64_t now_ns)
{
    job->quorum.enough_since_ns = 0;
    reason_set(&job->waiting_reason, "the run '%s' is ahead of it on its agents", ahead->name);
    if (now_ns < job->quorum.deadline_ns)
        return;
    struct stop_reason reason =
        stop_reason_format(STOP_CAUSE_AGENTS_BUSY, "%s after %s; wait longer, or make it `shared`",
                           job->waiting_reason.text, quorum_waited(&job->quorum, now_ns).text);
    run_job_give_up(job, reason);
}

/* Half of its time to the next slot, so that the run itself has the other half. */
static int64_t patience_for_regions_ns(const struct run_job *job)
{
    int64_t next_slot_ns = job->request->next_slot_ns;
    int64_t half_ns = next_slot_ns ? (next_slot_ns - job->quorum.began_ns) / 2 : NEVER_NS;
    return greatest(DIALLING_ROUND_NS, least(half_ns, LONGEST_WAIT_FOR_REGION_NS));
}

static void check_waiting_job(struct job_queue *queue, struct run_job *job, int64_t now_ns)
{
    const struct run_job *ahead = find_job_ahead(queue, job);
    if (ahead) {
        wait_behind(job, ahead, now_ns);
        return;
    }
    if (run_job_awaits_keys(job))
        return;
    struct agent_counts counts = roster_count_agents(queue->context.hub, &job->request->spec);
    job->quorum.patience_ns = patience_for_regions_ns(job);
    enum quorum_status status = quorum_check(&job->quorum, counts, now_ns, &job->waiting_reason);
    job->is_short_of_agents = status == QUORUM_SHORT;
    if (status == QUORUM_MET)
        start_run(queue, job);
    else if (status == QUORUM_FAILED)
        run_job_give_up(
            job, stop_reason_format(STOP_CAUSE_TOO_FEW_AGENTS, "%s", job->waiting_reason.text));
}

/* Advances every job, and frees those that have ended. */
static void advance_jobs(struct job_queue *queue)
{
    struct run_job *next = NULL;
    for (struct run_job *job = TAILQ_FIRST(&queue->jobs); job; job = next) {
        next = TAILQ_NEXT(job, siblings);
        run_job_advance(job);
        if (job->phase != RUN_JOB_ENDED)
            continue;
        TAILQ_REMOVE(&queue->jobs, job, siblings);
        job->handlers->on_end(job->owner, &job->outcome);
        run_job_free(job);
    }
}

static void poll_jobs(void *argument)
{
    struct job_queue *queue = argument;
    int64_t now_ns = clock_monotonic_ns();
    int64_t pause_ns = NEVER_NS;
    struct run_job *job = NULL;
    if (queue->is_halted)
        return;
    advance_jobs(queue);
    TAILQ_FOREACH (job, &queue->jobs, siblings) {
        if (job->phase != RUN_JOB_WAITING)
            continue;
        if (now_ns >= queue->grace_ends_ns)
            check_waiting_job(queue, job, now_ns);
        bool is_new = now_ns - job->quorum.began_ns < SECOND_NS;
        pause_ns = least(pause_ns, is_new ? FAST_POLL_NS : SLOW_POLL_NS);
    }
    if (pause_ns != NEVER_NS)
        timer_start(queue->timer, pause_ns);
}

struct job_queue *job_queue_new(const struct run_context *context, int64_t grace_ns)
{
    struct job_queue *queue = memory_new(1, sizeof *queue);
    queue->context = *context;
    queue->timer = timer_new(context->loop, poll_jobs, queue);
    queue->grace_ends_ns = clock_monotonic_ns() + grace_ns;
    TAILQ_INIT(&queue->jobs);
    return queue;
}

void job_queue_free(struct job_queue *queue)
{
    if (!queue)
        return;
    struct run_job *next = NULL;
    for (struct run_job *job = TAILQ_FIRST(&queue->jobs); job; job = next) {
        next = TAILQ_NEXT(job, siblings);
        run_job_free(job);
    }
    timer_free(queue->timer);
    free(queue);
}

bool job_queue_halt(struct job_queue *queue)
{
    const struct run_job *job = NULL;
    queue->is_halted = true;
    TAILQ_FOREACH (job, &queue->jobs, siblings) {
        if (job->phase == RUN_JOB_BETWEEN_STEPS)
            return false;
    }
    return true;
}

struct run_job *job_queue_submit(struct job_queue *queue, struct run_request *request,
                                 const struct run_job_handlers *handlers, void *owner)
{
    struct run_job *job = run_job_new(&queue->context, request, queue->timer, handlers, owner);
    TAILQ_INSERT_TAIL(&queue->jobs, job, siblings);
    /* A resumed run has its agents already. */
    if (request->stored)
        run_job_start_run(job);
    return job;
}

struct run_job *job_queue_find(struct job_queue *queue, const char *key)
{
    struct run_job *job = TAILQ_FIRST(&queue->jobs);
    while (job && !text_equals(job->request->key, key))
        job = TAILQ_NEXT(job, siblings);
    return job;
}

size_t job_queue_count(const struct job_queue *queue)
{
    size_t count = 0;
    const struct run_job *job = NULL;
    TAILQ_FOREACH (job, &queue->jobs, siblings)
        count++;
    return count;
}
