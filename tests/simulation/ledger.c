#include "tests/simulation/ledger.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    struct batch batch; /* first, so that a batch leads to its entry */
    bool is_stored;
};

struct ledger ledger;

static void free_entry(void *argument)
{
    struct entry *entry = argument;
    batch_fini(&entry->batch);
    free(entry);
}

void ledger_begin(void)
{
    ledger = (struct ledger){
        .conversations = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .batches = g_ptr_array_new_with_free_func(free_entry),
    };
}

void ledger_end(void)
{
    g_hash_table_unref(ledger.conversations);
    g_ptr_array_unref(ledger.batches);
}

void ledger_add_request(int64_t conversation)
{
    bool is_first_time =
        g_hash_table_add(ledger.conversations, g_memdup2(&conversation, sizeof conversation));
    REQUIRE(is_first_time);
    ledger.sent++;
}

size_t ledger_add_batch(struct batch batch)
{
    struct entry *entry = memory_new(1, sizeof *entry);
    entry->batch = batch;
    g_ptr_array_add(ledger.batches, entry);
    return ledger.batches->len - 1;
}

const struct batch *ledger_find_batch(struct span body)
{
    size_t number = 0;
    memcpy(&number, body.data, sizeof number);
    return g_ptr_array_index(ledger.batches, number);
}

void ledger_add_stored(const struct batch *batch)
{
    struct entry *entry = (struct entry *)batch;
    REQUIRE(!entry->is_stored);
    entry->is_stored = true;
    ledger.stored_batches++;
}

bool ledger_has_unstored_batches(void)
{
    return ledger.stored_batches < ledger.batches->len;
}
