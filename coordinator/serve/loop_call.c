#include "coordinator/serve/loop_call.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/event_loop.h"
#include "common/memory.h"

/* It lives on the stack of the thread that waits. */
struct pending_call {
    struct loop_calls *calls;
    struct loop_call *call;
    enum http_status status;
    uint64_t earlier_failures; /* the writer's count before the call */
    sem_t done;
    STAILQ_ENTRY(pending_call) queue;
};

struct loop_calls {
    struct writer *writer;
    void *owner;
    struct wakeup *wakeup;

    pthread_mutex_t lock;
    STAILQ_HEAD(, pending_call) waiting;
    bool is_closed;
};

static enum http_status refuse(struct loop_call *call)
{
    return DECLINE(call->exchange, HTTP_UNAVAILABLE, "serve is stopping");
}

/* The writer works in order, so when this is done, so are the call's own writes. */
static bool write_nothing(sqlite3 *database, void *task, struct error *error)
{
    (void)database;
    (void)task;
    (void)error;
    return true;
}

static void on_committed(void *task, const char *failure)
{
    struct pending_call *pending = task;
    if (writer_failure_count(pending->calls->writer) != pending->earlier_failures)
        pending->status =
            DECLINE(pending->call->exchange, HTTP_INTERNAL_ERROR, "cannot write to %s",
                    failure ? failure : "the store; serve's log says why");
    sem_post(&pending->done);
}

static struct pending_call *take_next(struct loop_calls *calls)
{
    pthread_mutex_lock(&calls->lock);
    struct pending_call *pending = STAILQ_FIRST(&calls->waiting);
    if (pending)
        STAILQ_REMOVE_HEAD(&calls->waiting, queue);
    pthread_mutex_unlock(&calls->lock);
    return pending;
}

static void run_waiting_calls(void *argument)
{
    struct loop_calls *calls = argument;
    for (struct pending_call *pending = take_next(calls); pending; pending = take_next(calls)) {
        struct loop_call *call = pending->call;
        pending->earlier_failures = writer_failure_count(calls->writer);
        pending->status = calls->is_closed ? refuse(call) : call->function(calls->owner, call);
        if (call->awaits_commit && pending->status < HTTP_BAD_REQUEST)
            writer_submit(calls->writer, write_nothing, on_committed, pending);
        else
            sem_post(&pending->done);
    }
}

struct loop_calls *loop_calls_new(uv_loop_t *loop, struct writer *writer, void *owner)
{
    struct loop_calls *calls = memory_new(1, sizeof *calls);
    calls->writer = writer;
    calls->owner = owner;
    calls->wakeup = wakeup_new(loop, run_waiting_calls, calls);
    pthread_mutex_init(&calls->lock, NULL);
    STAILQ_INIT(&calls->waiting);
    return calls;
}

enum http_status loop_calls_run(struct loop_calls *calls, struct loop_call *call)
{
    struct pending_call pending = {.calls = calls, .call = call};
    sem_init(&pending.done, 0, 0);
    pthread_mutex_lock(&calls->lock);
    bool is_closed = calls->is_closed;
    if (!is_closed) {
        STAILQ_INSERT_TAIL(&calls->waiting, &pending, queue);
        wakeup_signal(calls->wakeup);
    }
    pthread_mutex_unlock(&calls->lock);
    while (!is_closed && sem_wait(&pending.done) != 0)
        continue;
    sem_destroy(&pending.done);
    return is_closed ? refuse(call) : pending.status;
}

void loop_calls_close(struct loop_calls *calls)
{
    if (!calls)
        return;
    pthread_mutex_lock(&calls->lock);
    calls->is_closed = true;
    pthread_mutex_unlock(&calls->lock);
    run_waiting_calls(calls);
}

void loop_calls_free(struct loop_calls *calls)
{
    if (!calls)
        return;
    wakeup_free(calls->wakeup);
    pthread_mutex_destroy(&calls->lock);
    free(calls);
}
