#include "coordinator/store/prefetch.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>

#include "common/memory.h"

enum {
    ITEMS_PER_BLOCK = 512,
    BLOCK_COUNT = 4
};

/* A block that is not full is the last. */
struct block {
    char *items; /* NULL until it is first filled, since most runs need one block */
    size_t count;
    size_t initialized;
};

struct prefetch {
    const struct prefetch_steps *steps;
    void *owner;
    struct block blocks[BLOCK_COUNT];
    sem_t empty_blocks;
    sem_t filled_blocks;
};

static void *item_at(const struct prefetch *prefetch, const struct block *block, size_t index)
{
    return block->items + index * prefetch->steps->item_size;
}

static bool fill(struct prefetch *prefetch, struct block *block)
{
    const struct prefetch_steps *steps = prefetch->steps;
    if (!block->items)
        block->items = memory_checked(malloc(ITEMS_PER_BLOCK * steps->item_size));
    for (block->count = 0; block->count < ITEMS_PER_BLOCK; block->count++) {
        if (block->count == block->initialized)
            steps->init(item_at(prefetch, block, block->initialized++));
        if (!steps->read(prefetch->owner, item_at(prefetch, block, block->count)))
            return false;
    }
    return true;
}

static void wait_for(sem_t *blocks)
{
    while (sem_wait(blocks) != 0)
        continue;
}

static void *fill_all_but_the_first(void *argument)
{
    struct prefetch *prefetch = argument;
    bool has_more = true;
    for (size_t number = 1; has_more; number++) {
        wait_for(&prefetch->empty_blocks);
        has_more = fill(prefetch, &prefetch->blocks[number % BLOCK_COUNT]);
        sem_post(&prefetch->filled_blocks);
    }
    return NULL;
}

static void release(struct prefetch *prefetch)
{
    for (struct block *block = prefetch->blocks; block < prefetch->blocks + BLOCK_COUNT; block++) {
        for (size_t i = 0; i < block->initialized; i++)
            prefetch->steps->fini(item_at(prefetch, block, i));
        free(block->items);
    }
    sem_destroy(&prefetch->empty_blocks);
    sem_destroy(&prefetch->filled_blocks);
    free(prefetch);
}

static void run_in_blocks(const struct prefetch_steps *steps, void *owner)
{
    struct prefetch *prefetch = memory_new(1, sizeof *prefetch);
    pthread_t thread;
    prefetch->steps = steps;
    prefetch->owner = owner;
    sem_init(&prefetch->empty_blocks, 0, BLOCK_COUNT - 1);
    sem_init(&prefetch->filled_blocks, 0, 0);
    bool has_thread = fill(prefetch, &prefetch->blocks[0]) &&
                      pthread_create(&thread, NULL, fill_all_but_the_first, prefetch) == 0;
    for (size_t number = 0;; number++) {
        const struct block *block = &prefetch->blocks[number % BLOCK_COUNT];
        for (size_t i = 0; i < block->count; i++)
            steps->visit(owner, item_at(prefetch, block, i));
        if (block->count < ITEMS_PER_BLOCK)
            break;
        sem_post(&prefetch->empty_blocks);
        if (has_thread)
            wait_for(&prefetch->filled_blocks);
        else
            fill(prefetch, &prefetch->blocks[(number + 1) % BLOCK_COUNT]);
    }
    if (has_thread)
        pthread_join(thread, NULL);
    release(prefetch);
}

/* One item stays in the processor's cache, where blocks of them do not. */
static void run_one_by_one(const struct prefetch_steps *steps, void *owner)
{
    void *item = memory_new(1, steps->item_size);
    steps->init(item);
    while (steps->read(owner, item))
        steps->visit(owner, item);
    steps->fini(item);
    free(item);
}

static bool has_one_core(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1;
}

void prefetch_run(const struct prefetch_steps *steps, void *owner)
{
    if (has_one_core())
        run_one_by_one(steps, owner);
    else
        run_in_blocks(steps, owner);
}
