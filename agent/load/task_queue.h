/* agent/load/task_queue.h: calls that other threads want made on one loop's thread, in the order in
 * which they were posted. Its owner decides when to make them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "common/event_loop.h"

struct task_queue {
    struct wakeup *wakeup;
    atomic_size_t length;
    pthread_mutex_t lock; /* guards the list */
    STAILQ_HEAD(, task) tasks;
};

/* Each post signals the wakeup, which must last as long as any thread may post. */
void task_queue_init(struct task_queue *queue, struct wakeup *wakeup);
void task_queue_fini(struct task_queue *queue); /* it must be empty */

/* From any thread. The handler takes over the argument. */
void task_queue_post(struct task_queue *queue, loop_handler *handler, void *argument);

/* The rest are for the loop's thread. An empty queue costs them no lock. */
bool task_queue_is_empty(const struct task_queue *queue);
void task_queue_run_first(struct task_queue *queue); /* it must not be empty */
void task_queue_run_all(struct task_queue *queue);   /* but not those that are posted meanwhile */
