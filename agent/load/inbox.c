#include "agent/load/inbox.h"

#include <assert.h>
#include <stdlib.h>

#include "common/memory.h"

struct inbox_task {
    loop_handler *handler;
    void *argument;
    STAILQ_ENTRY(inbox_task) siblings;
};

void inbox_init(struct inbox *queue, struct wakeup *wakeup)
{
    queue->wakeup = wakeup;
    atomic_init(&queue->length, 0);
    pthread_mutex_init(&queue->lock, NULL);
    STAILQ_INIT(&queue->tasks);
}

void inbox_fini(struct inbox *queue)
{
    assert(STAILQ_EMPTY(&queue->tasks));
    pthread_mutex_destroy(&queue->lock);
}

void inbox_post(struct inbox *queue, loop_handler *handler, void *argument)
{
    struct inbox_task *task = memory_new(1, sizeof *task);
    task->handler = handler;
    task->argument = argument;
    pthread_mutex_lock(&queue->lock);
    STAILQ_INSERT_TAIL(&queue->tasks, task, siblings);
    queue->length++;
    pthread_mutex_unlock(&queue->lock);
    wakeup_signal(queue->wakeup);
}

bool inbox_is_empty(const struct inbox *queue)
{
    return queue->length == 0;
}

void inbox_run_first(struct inbox *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct inbox_task *task = STAILQ_FIRST(&queue->tasks);
    STAILQ_REMOVE_HEAD(&queue->tasks, siblings);
    queue->length--;
    pthread_mutex_unlock(&queue->lock);
    task->handler(task->argument);
    free(task);
}

void inbox_run_all(struct inbox *queue)
{
    for (size_t left = queue->length; left > 0 && !inbox_is_empty(queue); left--)
        inbox_run_first(queue);
}
