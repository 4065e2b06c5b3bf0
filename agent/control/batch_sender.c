#include "agent/control/batch_sender.h"

#include <stdlib.h>

#include "agent/control/spool.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"

/* A spool that an earlier process left, in a linked list. */
struct adopted_spool {
    struct spool *spool;
    struct adopted_spool *next;
};

bool batch_sender_init(struct batch_sender *sender, const char *folder, const char *process,
                       struct error *error)
{
    *sender = (struct batch_sender){.folder = folder, .dead_processes = json_array()};
    outbox_init(&sender->outbox);
    if (folder)
        sender->own_spool = spool_create(folder, process, error);
    return !folder || sender->own_spool;
}

/* Unlocks the adopted spools, so that another agent can deliver what this coordinator did not
 * take. */
static void release_adopted_spools(struct batch_sender *sender)
{
    if (!sender->adopted_spools)
        return;
    struct pending_batch *next = NULL;
    for (struct pending_batch *pending = TAILQ_FIRST(&sender->outbox.batches); pending;
         pending = next) {
        next = TAILQ_NEXT(pending, queue);
        if (pending->spool && pending->spool != sender->own_spool)
            outbox_remove(&sender->outbox, pending, clock_monotonic_ns());
    }
    while (sender->adopted_spools) {
        struct adopted_spool *adopted = sender->adopted_spools;
        sender->adopted_spools = adopted->next;
        spool_close(adopted->spool);
        free(adopted);
    }
}

void batch_sender_fini(struct batch_sender *sender)
{
    release_adopted_spools(sender);
    outbox_fini(&sender->outbox);
    spool_close(sender->own_spool);
    json_decref(sender->dead_processes);
}

static void send_pending(struct batch_sender *sender, struct pending_batch *pending)
{
    struct buffer loaded = {0};
    if (pending->spool && !spool_get(pending->spool, &pending->key, &loaded)) {
        log_line("batch %lld of run %s cannot be read from the spool, and is left there",
                 (long long)pending->key.sequence, pending->key.run);
        outbox_remove(&sender->outbox, pending, clock_monotonic_ns());
        return;
    }
    json_t *message = batch_key_message("batch", &pending->key);
    field_set_integer(message, "oldest", outbox_oldest_held(&sender->outbox, pending));
    link_send_with_payload(sender->link, message,
                           buffer_span(pending->spool ? &loaded : &pending->body));
    buffer_fini(&loaded);
}

/* A spool that could be adopted proves that its process has ended, so the coordinator need not wait
 * for that one's lease. */
static void note_dead_processes(struct batch_sender *sender)
{
    for (struct adopted_spool *adopted = sender->adopted_spools; adopted; adopted = adopted->next) {
        char process[RANDOM_ID_BYTES];
        spool_process(adopted->spool, process);
        json_array_append_new(sender->dead_processes, json_string(process));
        if (json_array_size(sender->dead_processes) > MAX_DEAD_PROCESSES)
            json_array_remove(sender->dead_processes, 0);
    }
}

void batch_sender_send(struct batch_sender *sender)
{
    while (sender->link) {
        struct pending_batch *pending = outbox_next(&sender->outbox, clock_monotonic_ns());
        if (!pending)
            break;
        send_pending(sender, pending);
    }
    if (outbox_has_work(&sender->outbox))
        return;
    note_dead_processes(sender);
    release_adopted_spools(sender);
}

bool batch_sender_add(struct batch_sender *sender, const struct batch_key *key, struct span body,
                      struct error *error)
{
    bool spooled = sender->own_spool && spool_put(sender->own_spool, key, body, error);
    struct pending_batch *pending =
        outbox_add(&sender->outbox, key, spooled ? sender->own_spool : NULL);
    if (!spooled)
        buffer_append(&pending->body, body.data, body.length);
    batch_sender_send(sender);
    return spooled || !sender->own_spool;
}

static void add_orphaned_batch(void *argument, struct spool *spool, const struct batch_key *key)
{
    struct batch_sender *sender = argument;
    outbox_add(&sender->outbox, key, spool);
}

static void adopt(void *argument, struct spool *orphan)
{
    struct batch_sender *sender = argument;
    struct adopted_spool *adopted = memory_new(1, sizeof *adopted);
    *adopted = (struct adopted_spool){orphan, sender->adopted_spools};
    sender->adopted_spools = adopted;
    spool_list(orphan, add_orphaned_batch, sender);
}

void batch_sender_set_link(struct batch_sender *sender, struct link *link)
{
    sender->link = link;
    if (!link) {
        release_adopted_spools(sender);
        return;
    }
    outbox_on_new_link(&sender->outbox);
    if (sender->folder)
        spool_adopt_orphans(sender->folder, adopt, sender);
    batch_sender_send(sender);
}

void batch_sender_on_acknowledgement(struct batch_sender *sender, const json_t *fields)
{
    struct batch_key key = batch_key_from(fields);
    struct pending_batch *pending = outbox_find(&sender->outbox, &key);
    if (pending && field_is(fields, "outcome", "stored")) {
        if (pending->spool)
            spool_remove(pending->spool, &key);
        outbox_remove(&sender->outbox, pending, clock_monotonic_ns());
    } else if (pending && pending->state != PENDING_PARKED &&
               field_is(fields, "outcome", "unknown")) {
        log_line("this coordinator's store does not hold run %.12s; its results stay in the spool",
                 key.run);
        outbox_park(&sender->outbox, &key);
    }
    batch_sender_send(sender);
}
