/* agent/load/build_queue.h: runs jobs, in order, on a thread that gives way to the measuring loop.
 *
 * The thread starts with the first job, so a queue that gets none costs nothing. Use these
 * functions on the loop's thread; none but build_queue_free waits for a job. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "common/event_loop.h"

struct build_queue;

/* Part of its owner, who sets the first three members and zeroes the rest. From build_queue_add on,
 * what `build` touches belongs to the thread, until it is collected. */
struct build_job {
    loop_handler *build;
    loop_handler *free_owner; /* for build_job_discard */
    void *owner;

    struct build_queue *queue; /* NULL unless it was added, and not yet collected */
    int64_t bytes;
    enum {
        JOB_WAITING,
        JOB_RUNNING,
        JOB_DISCARDED, /* while it runs */
        JOB_DONE,
    } state;
    bool is_awaited;
    TAILQ_ENTRY(build_job) link;
};

/* `on_done` runs on the loop after an awaited job is done, and may at other times. */
struct build_queue *build_queue_new(uv_loop_t *loop, loop_handler *on_done, void *owner);

/* Every job must have been collected or discarded. */
void build_queue_free(struct build_queue *queue);

/* `bytes` is what the result will hold. False if the system gives no thread. */
bool build_queue_add(struct build_queue *queue, struct build_job *job, int64_t bytes);

/* Of the jobs that were added, and neither collected nor discarded. */
int64_t build_queue_bytes(const struct build_queue *queue);

/* Whether any job is waiting or running. */
bool build_queue_is_busy(struct build_queue *queue);

/* For a job that was added. If it is done, it leaves the queue and may be added again. If not, it
 * goes before all others, and is awaited. */
bool build_job_collect(struct build_job *job);

/* Frees its owner: at once, or later if the job is running. It need not have been added. */
void build_job_discard(struct build_job *job);
