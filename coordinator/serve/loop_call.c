#include "coordinator/serve/loop_call.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/event_loop.h"
#include "common/memory.h"

/* On the stack of the thread that waits. */
struct ticket {
    struct errands *errands;
    struct errand *errand;
    enum reply reply;
    uint64_t earlier_failures;
    sem_t done;
    STAILQ_ENTRY(ticket) queue;
};

struct errands {
    struct writer *writer;
    void *owner;
    struct doorbell *bell;

    pthread_mutex_t lock;
    STAILQ_HEAD(, ticket) waiting;
    bool is_closed;
};

static enum reply turn_away(struct errand *errand)
{
    return DECLINE(errand->exchange, REPLY_UNAVAILABLE, "serve is stopping");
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
    if (writer_failure_count(ticket->errands->writer) != ticket->earlier_failures)
        ticket->reply = DECLINE(ticket->errand->exchange, REPLY_FAILED, "cannot write to %s",
                                failure ? failure : "the store; serve's log says why");
    sem_post(&ticket->done);
}

static struct ticket *take_ticket(struct errands *errands)
{
    pthread_mutex_lock(&errands->lock);
    struct ticket *ticket = STAILQ_FIRST(&errands->waiting);
    if (ticket)
        STAILQ_REMOVE_HEAD(&errands->waiting, queue);
    pthread_mutex_unlock(&errands->lock);
    return ticket;
}

static void do_errands(void *argument)
{
    struct errands *errands = argument;
    for (struct ticket *ticket = take_ticket(errands); ticket; ticket = take_ticket(errands)) {
        struct errand *errand = ticket->errand;
        ticket->earlier_failures = writer_failure_count(errands->writer);
        ticket->reply =
            errands->is_closed ? turn_away(errand) : errand->work(errands->owner, errand);
        if (errand->awaits_store && ticket->reply < REPLY_WRONG)
            writer_submit(errands->writer, write_nothing, on_store_caught_up, ticket);
        else
            sem_post(&ticket->done);
    }
}

struct errands *errands_new(uv_loop_t *loop, struct writer *writer, void *owner)
{
    struct errands *errands = memory_new(1, sizeof *errands);
    errands->writer = writer;
    errands->owner = owner;
    errands->bell = doorbell_new(loop, do_errands, errands);
    pthread_mutex_init(&errands->lock, NULL);
    STAILQ_INIT(&errands->waiting);
    return errands;
}

enum reply errands_run(struct errands *errands, struct errand *errand)
{
    struct ticket ticket = {.errands = errands, .errand = errand};
    sem_init(&ticket.done, 0, 0);
    pthread_mutex_lock(&errands->lock);
    bool is_closed = errands->is_closed;
    if (!is_closed) {
        STAILQ_INSERT_TAIL(&errands->waiting, &ticket, queue);
        doorbell_ring(errands->bell);
    }
    pthread_mutex_unlock(&errands->lock);
    while (!is_closed && sem_wait(&ticket.done) != 0)
        continue;
    sem_destroy(&ticket.done);
    return is_closed ? turn_away(errand) : ticket.reply;
}

void errands_close(struct errands *errands)
{
    if (!errands)
        return;
    pthread_mutex_lock(&errands->lock);
    errands->is_closed = true;
    pthread_mutex_unlock(&errands->lock);
    do_errands(errands);
}

void errands_free(struct errands *errands)
{
    if (!errands)
        return;
    doorbell_free(errands->bell);
    pthread_mutex_destroy(&errands->lock);
    free(errands);
}
