/* coordinator/run/job.h: one run, or one series of runs, from its brief to its outcome.
 *
 * Before each run it waits, and the dispatcher lets it go or turns it away. */
#pragma once

#include "coordinator/run/controller.h"
#include "coordinator/run/progress.h"
#include "coordinator/run/request.h"

enum campaign_phase {
    CAMPAIGN_WAITING,
    CAMPAIGN_CONDUCTING,
    CAMPAIGN_JUDGING, /* a worker thread has its brief and its outcome */
    CAMPAIGN_CLOSING,
    CAMPAIGN_ENDED,
};

struct campaign_handlers {
    void (*on_note)(void *owner, const char *name, const char *note);
    /* Comes once. The campaign is freed after it. */
    void (*on_end)(void *owner, const struct outcome *outcome);
};

struct campaign {
    const struct station *station;
    struct brief *brief;
    char name[NAME_BYTES];
    const struct campaign_handlers *handlers;
    void *owner;
    struct timer *wake; /* the dispatcher's */

    enum campaign_phase phase;
    struct gathering gathering;
    struct error lack; /* what it waits for */
    bool is_short_of_agents;
    bool has_begun;
    struct error stop_reason; /* of an order to stop, or empty */
    struct outcome outcome;
    struct journal journal; /* if it has a row before, or beside, its conductor's */
    json_t *notes;
    int64_t note_count;

    /* The run at hand. */
    struct roster roster;
    struct conductor *conductor;
    bool conductor_has_ended;
    struct progress *progress;

    uv_work_t judging;
    char step_key[RANDOM_ID_BYTES];
    struct spec next_spec;
    bool has_next;

    TAILQ_ENTRY(campaign) siblings;
};

/* Takes over the brief. `wake_timer` is started whenever campaign_tend has something to do. */
struct campaign *campaign_new(const struct station *station, struct brief *brief,
                              struct timer *wake_timer, const struct campaign_handlers *handlers,
                              void *owner);

/* Once it has ended, or after writer_free unless it is judging. */
void campaign_free(struct campaign *campaign);

/* For one that waits. */
void campaign_go(struct campaign *campaign);
void campaign_turn_away(struct campaign *campaign, const char *reason);

void campaign_tend(struct campaign *campaign);

/* Cancels its load, and waits for the records. */
void campaign_stop(struct campaign *campaign, const char *reason);

/* As progress_describe, with the latest "notes" and "note_count". The caller owns it. */
json_t *campaign_describe(const struct campaign *campaign);
