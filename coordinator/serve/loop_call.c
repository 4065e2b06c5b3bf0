#include "coordinator/serve/loop_call.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/event_loop.h"
#include "common/memory.h"

/* On the stack of the thread that waits. */
struct ticket {
    struct loop_calls *loop_calls;
    struct loop_call *errand;
    enum http_status reply;
    uint64_t earlier_failures;
    sem_t done;
    STAILQ_ENTRY(ticket) queue;
};

struct loop_calls {
    struct writer *writer;
    void *owner;
    struct wakeup *bell;

    pthread_mutex_t lock;
    STAILQ_HEAD(, ticket) waiting;
    bool is_closed;
};

static enum http_status turn_away(struct loop_call *errand)
{
    return DECLINE(errand->exchange, HTTP_UNAVAILABLE, "serve is stopping");
}

static bool write_nothing(sqlite3 *database, void *task, struct error *error)
{
    (void)database;
    (void)task;
    (void)error;
    return true;
}

static void on_store_caught_up(void *task, const char *failure)
{
    struct ticket *ticket = task;
    if (writer_failure_count(ticket->loop_calls->writer) != ticket->earlier_failures)
        ticket->reply = DECLINE(ticket->errand->exchange, HTTP_INTERNAL_ERROR, "cannot write to %s",
                                failure ? failure : "the store; serve's log says why");
    sem_post(&ticket->done);
}

static struct ticket *take_ticket(struct loop_calls *loop_calls)
{
    pthread_mutex_lock(&loop_calls->lock);
    struct ticket *ticket = STAILQ_FIRST(&loop_calls->waiting);
    if (ticket)
        STAILQ_REMOVE_HEAD(&loop_calls->waiting, queue);
    pthread_mutex_unlock(&loop_calls->lock);
    return ticket;
}

static void do_errands(void *argument)
{
    struct loop_calls *loop_calls = argument;
    for (struct ticket *ticket = take_ticket(loop_calls); ticket;
         ticket = take_ticket(loop_calls)) {
        struct loop_call *errand = ticket->errand;
        ticket->earlier_failures = writer_failure_count(loop_calls->writer);
        ticket->reply =
            loop_calls->is_closed ? turn_away(errand) : errand->work(loop_calls->owner, errand);
        if (errand->awaits_store && ticket->reply < HTTP_BAD_REQUEST)
            writer_submit(loop_calls->writer, write_nothing, on_store_caught_up, ticket);
        else
            sem_post(&ticket->done);
    }
}

struct loop_calls *loop_calls_new(uv_loop_t *loop, struct writer *writer, void *owner)
{
    struct loop_calls *loop_calls = memory_new(1, sizeof *loop_calls);
    loop_calls->writer = writer;
    loop_calls->owner = owner;
    loop_calls->bell = wakeup_new(loop, do_errands, loop_calls);
    pthread_mutex_init(&loop_calls->lock, NULL);
    STAILQ_INIT(&loop_calls->waiting);
    return loop_calls;
}

enum http_status loop_calls_run(struct loop_calls *loop_calls, struct loop_call *errand)
{
    struct ticket ticket = {.loop_calls = loop_calls, .errand = errand};
    sem_init(&ticket.done, 0, 0);
    pthread_mutex_lock(&loop_calls->lock);
    bool is_closed = loop_calls->is_closed;
    if (!is_closed) {
        STAILQ_INSERT_TAIL(&loop_calls->waiting, &ticket, queue);
        wakeup_signal(loop_calls->bell);
    }
    pthread_mutex_unlock(&loop_calls->lock);
    while (!is_closed && sem_wait(&ticket.done) != 0)
        continue;
    sem_destroy(&ticket.done);
    return is_closed ? turn_away(errand) : ticket.reply;
}

void loop_calls_close(struct loop_calls *loop_calls)
{
    if (!loop_calls)
        return;
    pthread_mutex_lock(&loop_calls->lock);
    loop_calls->is_closed = true;
    pthread_mutex_unlock(&loop_calls->lock);
    do_errands(loop_calls);
}

void loop_calls_free(struct loop_calls *loop_calls)
{
    if (!loop_calls)
        return;
    wakeup_free(loop_calls->bell);
    pthread_mutex_destroy(&loop_calls->lock);
    free(loop_calls);
}
