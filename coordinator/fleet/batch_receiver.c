#include "coordinator/fleet/batch_receiver.h"

#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"

struct delivery {
    struct incoming_batch intake;
    struct receipt receipt;
};

static void release(struct delivery *delivery)
{
    batch_fini(&delivery->intake.batch);
    free(delivery);
}

static bool store(sqlite3 *database, void *task, struct error *error)
{
    struct delivery *delivery = task;
    return batches_store(database, &delivery->intake, error);
}

static void on_stored(void *task, const char *failure)
{
    struct delivery *delivery = task;
    const struct receipt *receipt = &delivery->receipt;
    receipt->on_done(receipt->owner, receipt->peer_number, &delivery->intake, failure);
    release(delivery);
}

bool batch_receiver_store(struct writer *writer, const struct message *message,
                          struct receipt receipt)
{
    struct delivery *delivery = memory_new(1, sizeof *delivery);
    delivery->receipt = receipt;
    delivery->intake.key = batch_key_from(message->fields);
    delivery->intake.oldest_held = field_integer(message->fields, "oldest");
    if (!batch_decode(&delivery->intake.batch, message->payload)) {
        release(delivery);
        return false;
    }
    writer_submit(writer, store, on_stored, delivery);
    return true;
}
