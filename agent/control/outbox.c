#include "agent/control/outbox.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

static const int64_t FIRST_PATIENCE_NS = 5 * SECOND_NS;
static const int64_t LONGEST_PATIENCE_NS = 60 * SECOND_NS;

void outbox_init(struct outbox *outbox)
{
    *outbox = (struct outbox){.patience_ns = FIRST_PATIENCE_NS};
    TAILQ_INIT(&outbox->parcels);
}

static void free_parcel(struct pending_batch *parcel)
{
    buffer_fini(&parcel->body);
    free(parcel);
}

void outbox_fini(struct outbox *outbox)
{
    struct pending_batch *next = NULL;
    for (struct pending_batch *parcel = TAILQ_FIRST(&outbox->parcels); parcel; parcel = next) {
        next = TAILQ_NEXT(parcel, queue);
        free_parcel(parcel);
    }
}

struct pending_batch *outbox_add(struct outbox *outbox, const struct batch_key *key,
                                 struct spool *spool)
{
    struct pending_batch *parcel = memory_new(1, sizeof *parcel);
    parcel->key = *key;
    parcel->spool = spool;
    TAILQ_INSERT_TAIL(&outbox->parcels, parcel, queue);
    return parcel;
}

static void set_state(struct outbox *outbox, struct pending_batch *parcel, enum pending_state state)
{
    outbox->sent_count -= parcel->state == PENDING_SENT;
    outbox->sent_count += state == PENDING_SENT;
    parcel->state = state;
}

static void take_back(struct outbox *outbox, enum pending_state state)
{
    struct pending_batch *parcel = NULL;
    TAILQ_FOREACH (parcel, &outbox->parcels, queue) {
        if (parcel->state == state)
            set_state(outbox, parcel, PENDING_WAITING);
    }
}

struct pending_batch *outbox_next(struct outbox *outbox, int64_t now_ns)
{
    if (outbox->sent_count > 0 && now_ns - outbox->progress_ns >= outbox->patience_ns) {
        take_back(outbox, PENDING_SENT);
        outbox->patience_ns = least(2 * outbox->patience_ns, LONGEST_PATIENCE_NS);
    }
    if (outbox->sent_count >= BATCH_WINDOW)
        return NULL;
    if (outbox->sent_count == 0)
        outbox->progress_ns = now_ns;
    struct pending_batch *parcel = NULL;
    TAILQ_FOREACH (parcel, &outbox->parcels, queue) {
        if (parcel->state == PENDING_WAITING) {
            set_state(outbox, parcel, PENDING_SENT);
            break;
        }
    }
    return parcel;
}

int64_t outbox_oldest_held(const struct outbox *outbox, const struct pending_batch *parcel)
{
    const struct pending_batch *oldest = TAILQ_FIRST(&outbox->parcels);
    while (!batch_keys_share_source(&oldest->key, &parcel->key))
        oldest = TAILQ_NEXT(oldest, queue);
    return oldest->key.sequence;
}

struct pending_batch *outbox_find(const struct outbox *outbox, const struct batch_key *key)
{
    struct pending_batch *parcel = NULL;
    TAILQ_FOREACH (parcel, &outbox->parcels, queue) {
        if (parcel->key.sequence == key->sequence && batch_keys_share_source(&parcel->key, key))
            break;
    }
    return parcel;
}

void outbox_remove(struct outbox *outbox, struct pending_batch *parcel, int64_t now_ns)
{
    set_state(outbox, parcel, PENDING_WAITING);
    TAILQ_REMOVE(&outbox->parcels, parcel, queue);
    free_parcel(parcel);
    outbox->progress_ns = now_ns;
    outbox->patience_ns = FIRST_PATIENCE_NS;
}

void outbox_park(struct outbox *outbox, const struct batch_key *key)
{
    struct pending_batch *parcel = NULL;
    TAILQ_FOREACH (parcel, &outbox->parcels, queue) {
        if (batch_keys_share_source(&parcel->key, key))
            set_state(outbox, parcel, PENDING_PARKED);
    }
}

void outbox_on_new_link(struct outbox *outbox)
{
    take_back(outbox, PENDING_SENT);
    take_back(outbox, PENDING_PARKED);
    outbox->patience_ns = FIRST_PATIENCE_NS;
}

bool outbox_has_work(const struct outbox *outbox)
{
    const struct pending_batch *parcel = NULL;
    TAILQ_FOREACH (parcel, &outbox->parcels, queue) {
        if (parcel->state != PENDING_PARKED)
            return true;
    }
    return false;
}
