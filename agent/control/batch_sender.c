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

bool courier_init(struct courier *courier, const char *folder, const char *process,
                  struct error *error)
{
    *courier = (struct courier){.folder = folder};
    outbox_init(&courier->outbox);
    if (folder)
        courier->own = spool_create(folder, process, error);
    return !folder || courier->own;
}

/* What is left in an adopted spool is for another coordinator, so let another agent have it. */
static void release_adoptions(struct courier *courier)
{
    if (!courier->adoptions)
        return;
    struct parcel *next = NULL;
    for (struct parcel *parcel = TAILQ_FIRST(&courier->outbox.parcels); parcel; parcel = next) {
        next = TAILQ_NEXT(parcel, queue);
        if (parcel->spool && parcel->spool != courier->own)
            outbox_remove(&courier->outbox, parcel, clock_monotonic_ns());
    }
    while (courier->adoptions) {
        struct adoption *adoption = courier->adoptions;
        courier->adoptions = adoption->next;
        spool_close(adoption->spool);
        free(adoption);
    }
}

void courier_fini(struct courier *courier)
{
    release_adoptions(courier);
    outbox_fini(&courier->outbox);
    spool_close(courier->own);
}

static void send_parcel(struct courier *courier, struct parcel *parcel)
{
    struct buffer loaded = {0};
    if (parcel->spool && !spool_get(parcel->spool, &parcel->key, &loaded)) {
        log_line("batch %lld of run %s cannot be read from the spool, and is left there",
                 (long long)parcel->key.sequence, parcel->key.run);
        outbox_remove(&courier->outbox, parcel, clock_monotonic_ns());
        return;
    }
    json_t *message = batch_key_message("batch", &parcel->key);
    field_set_integer(message, "oldest", outbox_oldest_held(&courier->outbox, parcel));
    link_send_with_payload(courier->link, message,
                           buffer_span(parcel->spool ? &loaded : &parcel->body));
    buffer_fini(&loaded);
}

void courier_send(struct courier *courier)
{
    while (courier->link) {
        struct parcel *parcel = outbox_next(&courier->outbox, clock_monotonic_ns());
        if (!parcel)
            break;
        send_parcel(courier, parcel);
    }
    if (!outbox_has_work(&courier->outbox))
        release_adoptions(courier);
}

bool courier_take(struct courier *courier, const struct batch_key *key, struct span body,
                  struct error *error)
{
    bool spooled = courier->own && spool_put(courier->own, key, body, error);
    struct parcel *parcel = outbox_add(&courier->outbox, key, spooled ? courier->own : NULL);
    if (!spooled)
        buffer_append(&parcel->body, body.data, body.length);
    courier_send(courier);
    return spooled || !courier->own;
}

static void add_orphaned_batch(void *argument, struct spool *spool, const struct batch_key *key)
{
    struct courier *courier = argument;
    outbox_add(&courier->outbox, key, spool);
}

static void adopt(void *argument, struct spool *orphan)
{
    struct courier *courier = argument;
    struct adoption *adoption = memory_new(1, sizeof *adoption);
    *adoption = (struct adoption){orphan, courier->adoptions};
    courier->adoptions = adoption;
    spool_list(orphan, add_orphaned_batch, courier);
}

void courier_set_link(struct courier *courier, struct link *link)
{
    courier->link = link;
    if (!link) {
        release_adoptions(courier);
        return;
    }
    outbox_on_new_link(&courier->outbox);
    if (courier->folder)
        spool_adopt_orphans(courier->folder, adopt, courier);
    courier_send(courier);
}

void courier_on_acknowledgement(struct courier *courier, const json_t *fields)
{
    struct batch_key key = batch_key_from(fields);
    struct parcel *parcel = outbox_find(&courier->outbox, &key);
    if (parcel && field_is(fields, "outcome", "stored")) {
        if (parcel->spool)
            spool_remove(parcel->spool, &key);
        outbox_remove(&courier->outbox, parcel, clock_monotonic_ns());
    } else if (parcel && parcel->state != PARCEL_PARKED && field_is(fields, "outcome", "unknown")) {
        log_line("this coordinator's store does not hold run %.12s; its results stay in the spool",
                 key.run);
        outbox_park(&courier->outbox, &key);
    }
    courier_send(courier);
}
