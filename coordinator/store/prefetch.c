#include "coordinator/store/prefetch.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "common/memory.h"

enum {
    TRAY_RECORDS = 512,
    TRAYS = 4
};

/* One that is not full is the last. */
struct tray {
    struct record records[TRAY_RECORDS];
    size_t count;
    size_t initialized;
};

struct prefetch {
    record_source *source;
    void *owner;
    struct tray trays[TRAYS];
    sem_t empty_trays;
    sem_t filled_trays;
};

static bool fill(struct prefetch *prefetch, struct tray *tray)
{
    for (tray->count = 0; tray->count < TRAY_RECORDS; tray->count++) {
        if (tray->count == tray->initialized)
            record_init(&tray->records[tray->initialized++]);
        if (!prefetch->source(prefetch->owner, &tray->records[tray->count]))
            return false;
    }
    return true;
}

static void wait_for(sem_t *trays)
{
    while (sem_wait(trays) != 0)
        continue;
}

static void *fill_all_but_the_first(void *argument)
{
    struct prefetch *prefetch = argument;
    bool has_more = true;
    for (size_t number = 1; has_more; number++) {
        wait_for(&prefetch->empty_trays);
        has_more = fill(prefetch, &prefetch->trays[number % TRAYS]);
        sem_post(&prefetch->filled_trays);
    }
    return NULL;
}

static void release(struct prefetch *prefetch)
{
    for (struct tray *tray = prefetch->trays; tray < prefetch->trays + TRAYS; tray++) {
        for (size_t i = 0; i < tray->initialized; i++)
            record_fini(&tray->records[i]);
    }
    sem_destroy(&prefetch->empty_trays);
    sem_destroy(&prefetch->filled_trays);
    free(prefetch);
}

void prefetch_records(record_source *source, void *source_owner, record_visitor *visit,
                      void *visitor_owner)
{
    struct prefetch *prefetch = memory_new(1, sizeof *prefetch);
    pthread_t thread;
    prefetch->source = source;
    prefetch->owner = source_owner;
    sem_init(&prefetch->empty_trays, 0, TRAYS - 1);
    sem_init(&prefetch->filled_trays, 0, 0);
    bool has_thread = fill(prefetch, &prefetch->trays[0]) &&
                      pthread_create(&thread, NULL, fill_all_but_the_first, prefetch) == 0;
    for (size_t number = 0;; number++) {
        const struct tray *tray = &prefetch->trays[number % TRAYS];
        for (size_t i = 0; i < tray->count; i++)
            visit(visitor_owner, &tray->records[i]);
        if (tray->count < TRAY_RECORDS)
            break;
        sem_post(&prefetch->empty_trays);
        if (has_thread)
            wait_for(&prefetch->filled_trays);
        else
            fill(prefetch, &prefetch->trays[(number + 1) % TRAYS]);
    }
    if (has_thread)
        pthread_join(thread, NULL);
    release(prefetch);
}
