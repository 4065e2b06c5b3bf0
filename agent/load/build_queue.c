#include "agent/load/build_queue.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/system.h"

struct build_queue {
    uv_loop_t *loop;
    loop_handler *on_done;
    void *owner;
    int64_t bytes;

    bool has_thread;
    pthread_t thread;

    /* Not a `struct wakeup`: libuv makes the loop spin until the signalling thread has run again,
     * and this one may have to wait long for that. */
    int done_descriptor;
    uv_poll_t done_poll;

    /* The lock guards the rest, and each job's state. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, build_job) waiting;
    TAILQ_HEAD(, build_job) discarded; /* while they ran; the loop frees them */
    bool is_running_job;
    bool is_stopping;
};

struct build_queue *build_queue_new(uv_loop_t *loop, loop_handler *on_done, void *owner)
{
    struct build_queue *queue = memory_new(1, sizeof *queue);
    queue->loop = loop;
    queue->on_done = on_done;
    queue->owner = owner;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->discarded);
    return queue;
}

/* NULL once the thread should end. */
static struct build_job *wait_for_job(struct build_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (TAILQ_EMPTY(&queue->waiting) && !queue->is_stopping)
        pthread_cond_wait(&queue->changed, &queue->lock);
    struct build_job *job = TAILQ_FIRST(&queue->waiting);
    if (job) {
        TAILQ_REMOVE(&queue->waiting, job, link);
        job->state = JOB_RUNNING;
        queue->is_running_job = true;
    }
    pthread_mutex_unlock(&queue->lock);
    return job;
}

/* Gives whether more jobs are waiting. */
static bool finish_job(struct build_queue *queue, struct build_job *job)
{
    pthread_mutex_lock(&queue->lock);
    bool is_discarded = job->state == JOB_DISCARDED;
    bool concerns_loop = is_discarded || job->is_awaited;
    bool has_more = !TAILQ_EMPTY(&queue->waiting);
    if (is_discarded)
        TAILQ_INSERT_TAIL(&queue->discarded, job, link);
    job->state = JOB_DONE;
    queue->is_running_job = false;
    pthread_mutex_unlock(&queue->lock);
    if (concerns_loop)
        eventfd_write(queue->done_descriptor, 1);
    return has_more;
}

/* A batch thread does not take the core from another when it wakes. At a low priority it gets about
 * a tenth of a busy core, so it never starves. It yields between jobs, so a loop that the kernel
 * did not let in at once waits for one job at most. */
static void *run_jobs(void *argument)
{
    struct build_queue *queue = argument;
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    thread_set_low_priority();
    for (struct build_job *job = wait_for_job(queue); job; job = wait_for_job(queue)) {
        job->build(job->owner);
        if (finish_job(queue, job))
            sched_yield();
    }
    return NULL;
}

static struct build_job *take_discarded(struct build_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct build_job *job = TAILQ_FIRST(&queue->discarded);
    if (job)
        TAILQ_REMOVE(&queue->discarded, job, link);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

static void free_discarded(struct build_queue *queue)
{
    for (struct build_job *job = take_discarded(queue); job; job = take_discarded(queue))
        job->free_owner(job->owner);
}

static void on_done_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    struct build_queue *queue = poll->data;
    eventfd_t count = 0;
    eventfd_read(queue->done_descriptor, &count);
    free_discarded(queue);
    queue->on_done(queue->owner);
}

static bool start_thread(struct build_queue *queue)
{
    queue->done_descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (queue->done_descriptor < 0)
        return false;
    if (pthread_create(&queue->thread, NULL, run_jobs, queue) != 0) {
        close(queue->done_descriptor);
        return false;
    }
    uv_poll_init(queue->loop, &queue->done_poll, queue->done_descriptor);
    queue->done_poll.data = queue;
    uv_poll_start(&queue->done_poll, UV_READABLE, on_done_readable);
    queue->has_thread = true;
    return true;
}

bool build_queue_add(struct build_queue *queue, struct build_job *job, int64_t bytes)
{
    if (!queue->has_thread && !start_thread(queue))
        return false;
    job->queue = queue;
    job->bytes = bytes;
    job->state = JOB_WAITING;
    job->is_awaited = false;
    queue->bytes += bytes;
    pthread_mutex_lock(&queue->lock);
    TAILQ_INSERT_TAIL(&queue->waiting, job, link);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
    return true;
}

int64_t build_queue_bytes(const struct build_queue *queue)
{
    return queue->bytes;
}

bool build_queue_is_busy(struct build_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool is_busy = queue->is_running_job || !TAILQ_EMPTY(&queue->waiting);
    pthread_mutex_unlock(&queue->lock);
    return is_busy;
}

bool build_job_collect(struct build_job *job)
{
    struct build_queue *queue = job->queue;
    pthread_mutex_lock(&queue->lock);
    bool is_done = job->state == JOB_DONE;
    if (job->state == JOB_WAITING) {
        TAILQ_REMOVE(&queue->waiting, job, link);
        TAILQ_INSERT_HEAD(&queue->waiting, job, link);
    }
    job->is_awaited = true;
    pthread_mutex_unlock(&queue->lock);
    if (is_done) {
        queue->bytes -= job->bytes;
        job->queue = NULL;
    }
    return is_done;
}

/* False if the job is running, and so cannot be freed yet. */
static bool withdraw(struct build_queue *queue, struct build_job *job)
{
    queue->bytes -= job->bytes;
    pthread_mutex_lock(&queue->lock);
    bool is_running = job->state == JOB_RUNNING;
    if (job->state == JOB_WAITING)
        TAILQ_REMOVE(&queue->waiting, job, link);
    job->state = JOB_DISCARDED;
    pthread_mutex_unlock(&queue->lock);
    return !is_running;
}

void build_job_discard(struct build_job *job)
{
    if (!job->queue || withdraw(job->queue, job))
        job->free_owner(job->owner);
}

static void free_memory(struct build_queue *queue)
{
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static void on_closed(uv_handle_t *poll)
{
    struct build_queue *queue = poll->data;
    close(queue->done_descriptor);
    free_memory(queue);
}

void build_queue_free(struct build_queue *queue)
{
    if (!queue->has_thread) {
        free_memory(queue);
        return;
    }
    pthread_mutex_lock(&queue->lock);
    queue->is_stopping = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
    pthread_join(queue->thread, NULL);
    free_discarded(queue);
    uv_close((uv_handle_t *)&queue->done_poll, on_closed);
}
