/* common/wire/link.h: messages over one NNG stream, driven by a libuv loop.
 *
 * NNG's own sockets drop messages and can stop redialling, so this uses its bare streams. Messages
 * arrive whole and in order, or the link fails. A peer that has gone is not always reported: the
 * owner must watch link_heard_ns. Every call and callback is on the loop's thread. */
#pragma once

#include <nng/nng.h>

#include "common/wire/message.h"
#include "common/wire/task_queue.h"

struct link;

struct link_handlers {
    /* The message is borrowed for the call. */
    void (*on_message)(void *owner, const struct message *message);
    /* The answer to link_await_drain. May be NULL if that is never called. */
    void (*on_drained)(void *owner);
    /* At most once, and never from inside link_send. The owner still calls link_free. */
    void (*on_failure)(void *owner, const char *reason);
};

/* Takes over the stream. Links may share the queue, which must outlive them. Frames are limited to
 * GREETING_FRAME_BYTES until link_admit. */
struct link *link_new(struct task_queue *tasks, nng_stream *stream,
                      const struct link_handlers *handlers, void *owner);
void link_admit(struct link *link);

/* Takes over `fields`. */
void link_send(struct link *link, json_t *fields);
void link_send_with_payload(struct link *link, json_t *fields, struct span payload);

/* Call it after a send, to get on_drained once all that is queued has been handed to the network.
 */
void link_await_drain(struct link *link);

/* When bytes last arrived, on the monotonic clock. */
int64_t link_heard_ns(const struct link *link);

/* The peer's address, to show to people. */
const char *link_peer(const struct link *link);
bool link_is_ipc(const struct link *link);

/* Safe inside a callback; none follows it. Accepts NULL. */
void link_free(struct link *link);
