#include "common/wire/task_queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/memory.h"

struct task_queue {
    uv_loop_t *loop;
    struct wakeup *wakeup;

    pthread_mutex_t lock; /* for these, and for each task's is_posted and siblings */
    TAILQ_HEAD(, task) posted;
    size_t posted_count;
};

static void remove_posted(struct task *task)
{
    TAILQ_REMOVE(&task->queue->posted, task, siblings);
    task->queue->posted_count--;
    task->is_posted = false;
}

/* NULL if there is none. */
static struct task *take_first(struct task_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct task *task = TAILQ_FIRST(&queue->posted);
    if (task)
        remove_posted(task);
    pthread_mutex_unlock(&queue->lock);
    return task;
}

/* Those that are posted meanwhile wait for the loop's next turn, so that its timers still run. */
static void run_posted(void *argument)
{
    struct task_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    size_t count = queue->posted_count;
    pthread_mutex_unlock(&queue->lock);
    for (size_t i = 0; i < count; i++) {
        struct task *task = take_first(queue);
        if (task)
            task->handler(task->owner);
    }
}

struct task_queue *task_queue_new(uv_loop_t *loop)
{
    struct task_queue *queue = memory_new(1, sizeof *queue);
    queue->loop = loop;
    queue->wakeup = wakeup_new(loop, run_posted, queue);
    pthread_mutex_init(&queue->lock, NULL);
    TAILQ_INIT(&queue->posted);
    return queue;
}

void task_queue_free(struct task_queue *queue)
{
    wakeup_free(queue->wakeup);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

uv_loop_t *task_queue_loop(const struct task_queue *queue)
{
    return queue->loop;
}

void task_post(struct task *task)
{
    struct task_queue *queue = task->queue;
    pthread_mutex_lock(&queue->lock);
    if (!task->is_posted) {
        TAILQ_INSERT_TAIL(&queue->posted, task, siblings);
        queue->posted_count++;
        task->is_posted = true;
    }
    pthread_mutex_unlock(&queue->lock);
    wakeup_signal(queue->wakeup);
}

void task_cancel(struct task *task)
{
    pthread_mutex_lock(&task->queue->lock);
    if (task->is_posted)
        remove_posted(task);
    pthread_mutex_unlock(&task->queue->lock);
}
