/* coordinator/alert/alert_outbox.h: posts JSON bodies to one URL, in order, from a thread of its
 * own.
 *
 * A message leaves the outbox, and the store, in one of three ways: it is delivered; the receiver
 * says several times that the message itself is bad; or it is the oldest of too many. Any other
 * failure is tried again for as long as it takes. The URL is a secret, and is never logged. */
#pragma once

#include "common/reason.h"
#include "coordinator/store/alerts.h"

struct delivery_status {
    bool is_configured;       /* the rest is zero unless `serve` was given this receiver */
    size_t waiting;           /* messages */
    int64_t dropped;          /* messages given up since `serve` started */
    int64_t failing_since_us; /* Unix time; 0 unless the latest attempt failed */
    struct reason failure;    /* of that attempt */
};

struct alert_outbox;

struct alert_outbox *alert_outbox_new(uv_loop_t *loop, struct writer *writer,
                                      enum alert_receiver receiver, const char *url);

/* No post starts after this. Run the loop until it gives true, and only then free the writer. */
bool alert_outbox_halt(struct alert_outbox *outbox);

/* Accepts NULL. If the loop has run, the outbox must have halted. */
void alert_outbox_free(struct alert_outbox *outbox);

/* Copies the body of the stored message with that id. */
void alert_outbox_add(struct alert_outbox *outbox, int64_t id, const char *body);

/* Takes over a body that is not stored, and goes once no message waits. It replaces the last such
 * body, if that has not gone yet. */
void alert_outbox_set_snapshot(struct alert_outbox *outbox, char *body);

struct delivery_status alert_outbox_status(const struct alert_outbox *outbox);
