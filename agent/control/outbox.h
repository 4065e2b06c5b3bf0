/* agent/control/outbox.h: which batches still await their acknowledgement, and which to send next.
 *
 * The batches that one process made for one run (a "source") are sent in order. At most
 * BATCH_WINDOW batches are unacknowledged at a time. When acknowledgements stop coming, or the link
 * is new, everything is sent again. No I/O. */
#pragma once

#include <sys/queue.h>

#include "common/wire/batch.h"

enum pending_state {
    PENDING_WAITING,
    PENDING_SENT,
    PENDING_PARKED, /* this coordinator does not know its run; another may */
};

struct spool;

struct pending_batch {
    struct batch_key key;
    enum pending_state state;
    struct spool *spool; /* where the body is, or NULL if it is here */
    struct buffer body;
    TAILQ_ENTRY(pending_batch) queue;
};

struct outbox {
    TAILQ_HEAD(, pending_batch) batches;
    size_t sent_count;
    int64_t progress_ns; /* when the wait for an acknowledgement began */
    int64_t resend_delay_ns;
};

void outbox_init(struct outbox *outbox);
void outbox_fini(struct outbox *outbox);

struct pending_batch *outbox_add(struct outbox *outbox, const struct batch_key *key,
                                 struct spool *spool);

/* The next batch to send, now counted as sent, or NULL. */
struct pending_batch *outbox_next(struct outbox *outbox, int64_t now_ns);

/* The lowest sequence still held from the batch's source. */
int64_t outbox_oldest_held(const struct outbox *outbox, const struct pending_batch *pending);

/* NULL if it was acknowledged before. */
struct pending_batch *outbox_find(const struct outbox *outbox, const struct batch_key *key);
void outbox_remove(struct outbox *outbox, struct pending_batch *pending, int64_t now_ns);

/* Sets aside all the batches of the key's source until the next link. */
void outbox_park(struct outbox *outbox, const struct batch_key *key);

void outbox_on_new_link(struct outbox *outbox);

/* Whether anything is left that this coordinator would take. */
bool outbox_has_work(const struct outbox *outbox);
