/* agent/load/inbox.h: calls that other threads want made on one loop's thread, in the order in
 * which they were posted. Its owner decides when to make them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "common/event_loop.h"

struct inbox {
    struct wakeup *wakeup;
    atomic_size_t length;
    pthread_mutex_t lock; /* guards the list */
    STAILQ_HEAD(, inbox_task) tasks;
};

/* Each post signals the wakeup, which must last as long as any thread may post. */
void inbox_init(struct inbox *queue, struct wakeup *wakeup);
void inbox_fini(struct inbox *queue); /* it must be empty */

/* From any thread. The handler takes over the argument. */
void inbox_post(struct inbox *queue, loop_handler *handler, void *argument);

/* The rest are for the loop's thread. An empty queue costs them no lock. */
bool inbox_is_empty(const struct inbox *queue);
void inbox_run_first(struct inbox *queue); /* it must not be empty */
void inbox_run_all(struct inbox *queue);   /* but not those that are posted meanwhile */
