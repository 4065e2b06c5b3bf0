/* coordinator/run/controller_parts.h: what controller.c and controller_hub.c share. Private to
 * those two. */
#pragma once

#include "coordinator/run/controller.h"
#include "coordinator/run/error_limit.h"
#include "coordinator/run/participants.h"
#include "coordinator/scrape/scraper.h"

struct run_controller {
    struct run_context context;
    struct run_terms terms;
    struct roster *roster;
    const struct run_controller_handlers *handlers;
    void *owner;

    struct run_state state;
    struct participants participants;
    struct run_writer run_writer;
    struct error_limit error_limit;
    struct scraper *scrapers[MAX_TARGETS];
    struct timer *tick;

    int64_t wall_lead_ns; /* wall time less monotonic time */
    enum run_order announced_order;
    uint64_t start_write; /* the start time is stored once this many writes have finished */
    bool is_resumable;    /* `serve` would resume it after a restart */
    bool is_resumed;
    bool can_send_shares; /* a resumed run may lack the secrets, the files or the shares */
    bool is_stored; /* until then no agent hears of the run, since its batches would be unknown */
    bool store_failed;
    bool is_closing; /* its end is being written */
    bool has_ended;
};

static inline struct participant_link *link_at(const struct run_controller *controller,
                                               size_t index)
{
    return &controller->participants.links[index];
}

static inline struct peer *peer_at(const struct run_controller *controller, size_t index)
{
    return participants_peer_of(&controller->participants, link_at(controller, index));
}

/* In controller.c. Those that take a `void *` take the controller, as a handler does. */
void controller_advance(void *argument);
void controller_on_store_failure(void *argument, const char *failure);
void controller_note(struct run_controller *controller, const struct reason *text);
enum run_order controller_order_for_agents(const struct run_controller *controller);
void controller_sample_clock(struct run_controller *controller, struct participant_link *link,
                             const struct peer *peer);

/* In controller_hub.c. */
void controller_observe_hub(struct run_controller *controller);
void controller_send_share(struct run_controller *controller, struct participant_link *link,
                           struct peer *peer);
