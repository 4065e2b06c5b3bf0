#include "coordinator/run/dispatcher.h"

#include <stdlib.h>

#include "common/memory.h"

static const int64_t EAGER_LOOK_NS = 5 * MILLISECOND_NS;
static const int64_t LOOK_NS = 50 * MILLISECOND_NS;

struct dispatcher {
    struct run_context context;
    struct timer *timer;
    int64_t opens_ns;
    bool is_halted;
    TAILQ_HEAD(, run_job) jobs;
};

/* NULL stands for every region. */
static bool have_a_region_in_common(const json_t *some, json_t *others)
{
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (others, region, weight) {
        if (json_object_get(some, region))
            return true;
    }
    return !some || !others;
}

static const struct run_job *find_one_ahead(const struct dispatcher *dispatcher,
                                            const struct run_job *job)
{
    const struct spec *spec = &job->request->spec;
    const struct run_job *other = NULL;
    bool came_earlier = true;
    if (spec->is_shared)
        return NULL;
    TAILQ_FOREACH (other, &dispatcher->jobs, siblings) {
        came_earlier &= other != job;
        bool has_a_claim = other->has_begun || (came_earlier && !other->is_short_of_agents);
        if (other != job && has_a_claim && other->phase < RUN_JOB_CLOSING &&
            have_a_region_in_common(spec->regions, other->request->spec.regions))
            return other;
    }
    return NULL;
}

static void let_go(struct dispatcher *dispatcher, struct run_job *job)
{
    const struct run_job *other = NULL;
    job->lack.text[0] = '\0';
    run_job_go(job);
    TAILQ_FOREACH (other, &dispatcher->jobs, siblings) {
        if (other != job && other->controller && job->controller)
            run_controller_note_sharing(job->controller, other->controller);
    }
}

static void wait_behind(struct run_job *job, const struct run_job *ahead, int64_t now_ns)
{
    job->quorum.enough_since_ns = 0;
    error_set(&job->lack, "the run '%s' is ahead of it on its agents", ahead->name);
    if (now_ns < job->quorum.deadline_ns)
        return;
    struct stop_reason reason =
        stop_reason_format(STOP_CAUSE_AGENTS_BUSY, "%s after %s; wait longer, or make it `shared`",
                           job->lack.text, quorum_waited(&job->quorum, now_ns).text);
    run_job_turn_away(job, reason);
}

static void consider(struct dispatcher *dispatcher, struct run_job *job, int64_t now_ns)
{
    const struct run_job *ahead = find_one_ahead(dispatcher, job);
    if (ahead) {
        wait_behind(job, ahead, now_ns);
        return;
    }
    struct agent_counts counts = roster_count_agents(dispatcher->context.hub, &job->request->spec);
    enum quorum_status verdict = quorum_check(&job->quorum, counts, now_ns, &job->lack);
    job->is_short_of_agents = verdict == QUORUM_SHORT;
    if (verdict == QUORUM_SETTLING)
        job->lack.text[0] = '\0';
    else if (verdict == QUORUM_MET)
        let_go(dispatcher, job);
    else if (verdict == QUORUM_FAILED)
        run_job_turn_away(job, stop_reason_format(STOP_CAUSE_TOO_FEW_AGENTS, "%s", job->lack.text));
}

static void release_ended(struct dispatcher *dispatcher)
{
    struct run_job *next = NULL;
    for (struct run_job *job = TAILQ_FIRST(&dispatcher->jobs); job; job = next) {
        next = TAILQ_NEXT(job, siblings);
        run_job_tend(job);
        if (job->phase != RUN_JOB_ENDED)
            continue;
        TAILQ_REMOVE(&dispatcher->jobs, job, siblings);
        job->handlers->on_end(job->owner, &job->outcome);
        run_job_free(job);
    }
}

static void look(void *argument)
{
    struct dispatcher *dispatcher = argument;
    int64_t now_ns = clock_monotonic_ns();
    int64_t pause_ns = NEVER_NS;
    struct run_job *job = NULL;
    if (dispatcher->is_halted)
        return;
    release_ended(dispatcher);
    TAILQ_FOREACH (job, &dispatcher->jobs, siblings) {
        if (job->phase != RUN_JOB_WAITING)
            continue;
        if (now_ns >= dispatcher->opens_ns)
            consider(dispatcher, job, now_ns);
        bool is_new = now_ns - job->quorum.began_ns < SECOND_NS;
        pause_ns = least(pause_ns, is_new ? EAGER_LOOK_NS : LOOK_NS);
    }
    if (pause_ns != NEVER_NS)
        timer_start(dispatcher->timer, pause_ns);
}

struct dispatcher *dispatcher_new(const struct run_context *context, int64_t grace_ns)
{
    struct dispatcher *dispatcher = memory_new(1, sizeof *dispatcher);
    dispatcher->context = *context;
    dispatcher->timer = timer_new(context->loop, look, dispatcher);
    dispatcher->opens_ns = clock_monotonic_ns() + grace_ns;
    TAILQ_INIT(&dispatcher->jobs);
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    struct run_job *next = NULL;
    for (struct run_job *job = TAILQ_FIRST(&dispatcher->jobs); job; job = next) {
        next = TAILQ_NEXT(job, siblings);
        run_job_free(job);
    }
    timer_free(dispatcher->timer);
    free(dispatcher);
}

bool dispatcher_halt(struct dispatcher *dispatcher)
{
    const struct run_job *job = NULL;
    dispatcher->is_halted = true;
    TAILQ_FOREACH (job, &dispatcher->jobs, siblings) {
        if (job->phase == RUN_JOB_JUDGING)
            return false;
    }
    return true;
}

struct run_job *dispatcher_submit(struct dispatcher *dispatcher, struct run_request *request,
                                  const struct run_job_handlers *handlers, void *owner)
{
    struct run_job *job =
        run_job_new(&dispatcher->context, request, dispatcher->timer, handlers, owner);
    TAILQ_INSERT_TAIL(&dispatcher->jobs, job, siblings);
    if (request->stored)
        run_job_go(job);
    return job;
}

struct run_job *dispatcher_find(struct dispatcher *dispatcher, const char *key)
{
    struct run_job *job = TAILQ_FIRST(&dispatcher->jobs);
    while (job && !text_equals(job->request->key, key))
        job = TAILQ_NEXT(job, siblings);
    return job;
}

size_t dispatcher_count(const struct dispatcher *dispatcher)
{
    size_t count = 0;
    const struct run_job *job = NULL;
    TAILQ_FOREACH (job, &dispatcher->jobs, siblings)
        count++;
    return count;
}
