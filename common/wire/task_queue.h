/* common/wire/task_queue.h: lets other threads have tasks run on a loop, at a cost that does not
 * depend on how many tasks there are.
 *
 * libuv looks at every uv_async_t of a loop whenever one is signalled, so a thousand links cannot
 * have one each. Only task_post may be called from another thread. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "common/event_loop.h"

struct task_queue;

/* Set the first three members, and zero the rest. */
struct task {
    struct task_queue *queue;
    loop_handler *handler;
    void *owner;

    bool is_posted;
    TAILQ_ENTRY(task) siblings;
};

struct task_queue *task_queue_new(uv_loop_t *loop);

/* Once no task is posted, and not from inside a handler. */
void task_queue_free(struct task_queue *queue);

uv_loop_t *task_queue_loop(const struct task_queue *queue);

/* Tasks run in the order that they were posted. Several posts may run one only once. */
void task_post(struct task *task);

/* Call it before a task's memory is freed, once no other thread can post it. */
void task_cancel(struct task *task);
