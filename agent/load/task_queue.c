#include "agent/load/task_queue.h"

#include <assert.h>
#include <stdlib.h>

#include "common/memory.h"

struct task {
    loop_handler *handler;
    void *argument;
    STAILQ_ENTRY(task) siblings;
};

void task_queue_init(struct task_queue *queue, struct wakeup *wakeup)
{
    queue->wakeup = wakeup;
    atomic_init(&queue->length, 0);
    pthread_mutex_init(&queue->lock, NULL);
    STAILQ_INIT(&queue->tasks);
}

void task_queue_fini(struct task_queue *queue)
{
    assert(STAILQ_EMPTY(&queue->tasks));
    pthread_mutex_destroy(&queue->lock);
}

void task_queue_post(struct task_queue *queue, loop_handler *handler, void *argument)
{
    struct task *task = memory_new(1, sizeof *task);
    task->handler = handler;
    task->argument = argument;
    pthread_mutex_lock(&queue->lock);
    STAILQ_INSERT_TAIL(&queue->tasks, task, siblings);
    queue->length++;
    pthread_mutex_unlock(&queue->lock);
    wakeup_signal(queue->wakeup);
}

bool task_queue_is_empty(const struct task_queue *queue)
{
    return queue->length == 0;
}

void task_queue_run_first(struct task_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct task *task = STAILQ_FIRST(&queue->tasks);
    STAILQ_REMOVE_HEAD(&queue->tasks, siblings);
    queue->length--;
    pthread_mutex_unlock(&queue->lock);
    task->handler(task->argument);
    free(task);
}

void task_queue_run_all(struct task_queue *queue)
{
    for (size_t left = queue->length; left > 0 && !task_queue_is_empty(queue); left--)
        task_queue_run_first(queue);
}
