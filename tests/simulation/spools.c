#include "tests/simulation/spools.h"

#include <stdlib.h>
#include <string.h>

#include "agent/control/spool.h"
#include "tests/simulation/world.h"

struct spooled_batch {
    struct batch_key key;
    struct buffer body;
};

struct spool {
    const char *folder;
    char process[RANDOM_ID_BYTES];
    GQueue batches;
    bool is_locked;
    bool is_adopted;
};

static GQueue spools = G_QUEUE_INIT;

static void free_batch(void *argument)
{
    struct spooled_batch *batch = argument;
    buffer_fini(&batch->body);
    free(batch);
}

static void free_spool(void *argument)
{
    struct spool *spool = argument;
    g_queue_clear_full(&spool->batches, free_batch);
    free(spool);
}

void spools_clear(void)
{
    g_queue_clear_full(&spools, free_spool);
}

struct spool *spool_create(const char *folder, const char *process,
                           struct error *error G_GNUC_UNUSED)
{
    struct spool *spool = memory_new(1, sizeof *spool);
    *spool = (struct spool){.folder = folder, .is_locked = true};
    memcpy(spool->process, process, RANDOM_ID_BYTES);
    g_queue_push_tail(&spools, spool);
    return spool;
}

void spool_adopt_orphans(const char *folder, void (*adopt)(void *owner, struct spool *orphan),
                         void *owner)
{
    for (GList *each = spools.head; each; each = each->next) {
        struct spool *spool = each->data;
        if (spool->is_locked || !text_equals(spool->folder, folder))
            continue;
        spool->is_locked = true;
        spool->is_adopted = true;
        adopt(owner, spool);
    }
}

void spool_process(const struct spool *spool, char process[RANDOM_ID_BYTES])
{
    memcpy(process, spool->process, RANDOM_ID_BYTES);
}

bool spool_put(struct spool *spool, const struct batch_key *key, struct span body,
               struct error *error G_GNUC_UNUSED)
{
    struct spooled_batch *batch = memory_new(1, sizeof *batch);
    batch->key = *key;
    buffer_append(&batch->body, body.data, body.length);
    g_queue_push_tail(&spool->batches, batch);
    return true;
}

static struct spooled_batch *find_batch(const struct spool *spool, const struct batch_key *key)
{
    for (GList *each = spool->batches.head; each; each = each->next) {
        struct spooled_batch *batch = each->data;
        if (batch->key.sequence == key->sequence && batch_keys_share_source(&batch->key, key))
            return batch;
    }
    return NULL;
}

bool spool_get(struct spool *spool, const struct batch_key *key, struct buffer *body)
{
    const struct spooled_batch *batch = find_batch(spool, key);
    if (batch)
        buffer_append(body, batch->body.data, batch->body.length);
    return batch != NULL;
}

void spool_remove(struct spool *spool, const struct batch_key *key)
{
    struct spooled_batch *batch = find_batch(spool, key);
    if (batch && !has_fault(0.2) && g_queue_remove(&spool->batches, batch))
        free_batch(batch);
}

void spool_list(struct spool *spool,
                void (*on_key)(void *owner, struct spool *spool, const struct batch_key *key),
                void *owner)
{
    for (GList *each = spool->batches.head; each; each = each->next)
        on_key(owner, spool, &((const struct spooled_batch *)each->data)->key);
}

/* Its own process may have crashed, and then leaves even an empty spool behind. */
void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    spool->is_locked = false;
    if (spool->is_adopted && g_queue_is_empty(&spool->batches) && g_queue_remove(&spools, spool))
        free_spool(spool);
}
