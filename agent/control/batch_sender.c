#include "agent/control/batch_sender.h"

#include <stdlib.h>

#include "agent/control/spool.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"

struct adoption {
    struct spool *spool;
    struct adoption *next;
};

bool batch_sender_init(struct batch_sender *batch_sender, const char *folder, const char *process,
                       struct error *error)
{
    *batch_sender = (struct batch_sender){.folder = folder};
    outbox_init(&batch_sender->outbox);
    if (folder)
        batch_sender->own = spool_create(folder, process, error);
    return !folder || batch_sender->own;
}

/* What is left in an adopted spool is for another coordinator, so let another agent have it. */
static void release_adoptions(struct batch_sender *batch_sender)
{
    if (!batch_sender->adoptions)
        return;
    struct pending_batch *next = NULL;
    for (struct pending_batch *parcel = TAILQ_FIRST(&batch_sender->outbox.parcels); parcel;
         parcel = next) {
        next = TAILQ_NEXT(parcel, queue);
        if (parcel->spool && parcel->spool != batch_sender->own)
            outbox_remove(&batch_sender->outbox, parcel, clock_monotonic_ns());
    }
    while (batch_sender->adoptions) {
        struct adoption *adoption = batch_sender->adoptions;
        batch_sender->adoptions = adoption->next;
        spool_close(adoption->spool);
        free(adoption);
    }
}

void batch_sender_fini(struct batch_sender *batch_sender)
{
    release_adoptions(batch_sender);
    outbox_fini(&batch_sender->outbox);
    spool_close(batch_sender->own);
}

static void send_parcel(struct batch_sender *batch_sender, struct pending_batch *parcel)
{
    struct buffer loaded = {0};
    if (parcel->spool && !spool_get(parcel->spool, &parcel->key, &loaded)) {
        log_line("batch %lld of run %s cannot be read from the spool, and is left there",
                 (long long)parcel->key.sequence, parcel->key.run);
        outbox_remove(&batch_sender->outbox, parcel, clock_monotonic_ns());
        return;
    }
    json_t *message = batch_key_message("batch", &parcel->key);
    field_set_integer(message, "oldest", outbox_oldest_held(&batch_sender->outbox, parcel));
    link_send_with_payload(batch_sender->link, message,
                           buffer_span(parcel->spool ? &loaded : &parcel->body));
    buffer_fini(&loaded);
}

void batch_sender_send(struct batch_sender *batch_sender)
{
    while (batch_sender->link) {
        struct pending_batch *parcel = outbox_next(&batch_sender->outbox, clock_monotonic_ns());
        if (!parcel)
            break;
        send_parcel(batch_sender, parcel);
    }
    if (!outbox_has_work(&batch_sender->outbox))
        release_adoptions(batch_sender);
}

bool batch_sender_take(struct batch_sender *batch_sender, const struct batch_key *key,
                       struct span body, struct error *error)
{
    bool spooled = batch_sender->own && spool_put(batch_sender->own, key, body, error);
    struct pending_batch *parcel =
        outbox_add(&batch_sender->outbox, key, spooled ? batch_sender->own : NULL);
    if (!spooled)
        buffer_append(&parcel->body, body.data, body.length);
    batch_sender_send(batch_sender);
    return spooled || !batch_sender->own;
}

static void add_orphaned_batch(void *argument, struct spool *spool, const struct batch_key *key)
{
    struct batch_sender *batch_sender = argument;
    outbox_add(&batch_sender->outbox, key, spool);
}

static void adopt(void *argument, struct spool *orphan)
{
    struct batch_sender *batch_sender = argument;
    struct adoption *adoption = memory_new(1, sizeof *adoption);
    *adoption = (struct adoption){orphan, batch_sender->adoptions};
    batch_sender->adoptions = adoption;
    spool_list(orphan, add_orphaned_batch, batch_sender);
}

void batch_sender_set_link(struct batch_sender *batch_sender, struct link *link)
{
    batch_sender->link = link;
    if (!link) {
        release_adoptions(batch_sender);
        return;
    }
    outbox_on_new_link(&batch_sender->outbox);
    if (batch_sender->folder)
        spool_adopt_orphans(batch_sender->folder, adopt, batch_sender);
    batch_sender_send(batch_sender);
}

void batch_sender_on_acknowledgement(struct batch_sender *batch_sender, const json_t *fields)
{
    struct batch_key key = batch_key_from(fields);
    struct pending_batch *parcel = outbox_find(&batch_sender->outbox, &key);
    if (parcel && field_is(fields, "outcome", "stored")) {
        if (parcel->spool)
            spool_remove(parcel->spool, &key);
        outbox_remove(&batch_sender->outbox, parcel, clock_monotonic_ns());
    } else if (parcel && parcel->state != PENDING_PARKED &&
               field_is(fields, "outcome", "unknown")) {
        log_line("this coordinator's store does not hold run %.12s; its results stay in the spool",
                 key.run);
        outbox_park(&batch_sender->outbox, &key);
    }
    batch_sender_send(batch_sender);
}
