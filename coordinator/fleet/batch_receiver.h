/* coordinator/fleet/batch_receiver.h: takes one batch from an agent's message into the store. */
#pragma once

#include "common/wire/message.h"
#include "coordinator/store/batches.h"
#include "coordinator/store/writer_thread.h"

/* Who is to hear of it. The link may be gone by then, so it is known by its number. */
struct receipt {
    /* `failure` is NULL after a commit. The intake is borrowed for the call. */
    void (*on_done)(void *owner, uint64_t peer_number, const struct incoming_batch *intake,
                    const char *failure);
    void *owner;
    uint64_t peer_number;
};

/* False if the batch cannot be read; otherwise on_done comes once, on the loop. */
bool batch_receiver_store(struct writer *writer, const struct message *message,
                          struct receipt receipt);
