#include "agent/control/outbox.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

static const int64_t FIRST_RESEND_DELAY_NS = 5 * SECOND_NS;
static const int64_t LONGEST_RESEND_DELAY_NS = 60 * SECOND_NS;

void outbox_init(struct outbox *outbox)
{
    *outbox = (struct outbox){.resend_delay_ns = FIRST_RESEND_DELAY_NS};
    TAILQ_INIT(&outbox->batches);
}

static void free_pending(struct pending_batch *pending)
{
    buffer_fini(&pending->body);
    free(pending);
}

void outbox_fini(struct outbox *outbox)
{
    struct pending_batch *next = NULL;
    for (struct pending_batch *pending = TAILQ_FIRST(&outbox->batches); pending; pending = next) {
        next = TAILQ_NEXT(pending, queue);
        free_pending(pending);
    }
}

struct pending_batch *outbox_add(struct outbox *outbox, const struct batch_key *key,
                                 struct spool *spool)
{
    struct pending_batch *pending = memory_new(1, sizeof *pending);
    pending->key = *key;
    pending->spool = spool;
    TAILQ_INSERT_TAIL(&outbox->batches, pending, queue);
    return pending;
}

static void set_state(struct outbox *outbox, struct pending_batch *pending,
                      enum pending_state state)
{
    outbox->sent_count -= pending->state == PENDING_SENT;
    outbox->sent_count += state == PENDING_SENT;
    pending->state = state;
}

static void requeue(struct outbox *outbox, enum pending_state state)
{
    struct pending_batch *pending = NULL;
    TAILQ_FOREACH (pending, &outbox->batches, queue) {
        if (pending->state == state)
            set_state(outbox, pending, PENDING_WAITING);
    }
}

struct pending_batch *outbox_next(struct outbox *outbox, int64_t now_ns)
{
    if (outbox->sent_count > 0 && now_ns - outbox->progress_ns >= outbox->resend_delay_ns) {
        requeue(outbox, PENDING_SENT);
        outbox->resend_delay_ns = least(2 * outbox->resend_delay_ns, LONGEST_RESEND_DELAY_NS);
    }
    if (outbox->sent_count >= BATCH_WINDOW)
        return NULL;
    if (outbox->sent_count == 0)
        outbox->progress_ns = now_ns;
    struct pending_batch *pending = NULL;
    TAILQ_FOREACH (pending, &outbox->batches, queue) {
        if (pending->state == PENDING_WAITING) {
            set_state(outbox, pending, PENDING_SENT);
            break;
        }
    }
    return pending;
}

int64_t outbox_oldest_held(const struct outbox *outbox, const struct pending_batch *pending)
{
    const struct pending_batch *oldest = TAILQ_FIRST(&outbox->batches);
    while (!batch_keys_share_source(&oldest->key, &pending->key))
        oldest = TAILQ_NEXT(oldest, queue);
    return oldest->key.sequence;
}

struct pending_batch *outbox_find(const struct outbox *outbox, const struct batch_key *key)
{
    struct pending_batch *pending = NULL;
    TAILQ_FOREACH (pending, &outbox->batches, queue) {
        if (pending->key.sequence == key->sequence && batch_keys_share_source(&pending->key, key))
            break;
    }
    return pending;
}

void outbox_remove(struct outbox *outbox, struct pending_batch *pending, int64_t now_ns)
{
    set_state(outbox, pending, PENDING_WAITING);
    TAILQ_REMOVE(&outbox->batches, pending, queue);
    free_pending(pending);
    outbox->progress_ns = now_ns;
    outbox->resend_delay_ns = FIRST_RESEND_DELAY_NS;
}

void outbox_park(struct outbox *outbox, const struct batch_key *key)
{
    struct pending_batch *pending = NULL;
    TAILQ_FOREACH (pending, &outbox->batches, queue) {
        if (batch_keys_share_source(&pending->key, key))
            set_state(outbox, pending, PENDING_PARKED);
    }
}

void outbox_on_new_link(struct outbox *outbox)
{
    requeue(outbox, PENDING_SENT);
    requeue(outbox, PENDING_PARKED);
    outbox->resend_delay_ns = FIRST_RESEND_DELAY_NS;
}

bool outbox_has_work(const struct outbox *outbox)
{
    const struct pending_batch *pending = NULL;
    TAILQ_FOREACH (pending, &outbox->batches, queue) {
        if (pending->state != PENDING_PARKED)
            return true;
    }
    return false;
}
