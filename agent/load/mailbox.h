/* agent/load/mailbox.h: all that passes between an agent's control loop and its load engine's
 * thread.
 *
 * Orders go in and results come out, each under one short lock. No pointer is shared: whoever posts
 * something gives up its ownership. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "agent/llm/capture.h"
#include "agent/load/events.h"
#include "agent/load/lease.h"
#include "common/event_loop.h"
#include "common/record.h"

enum stop_mode {
    STOP_NONE,
    STOP_DRAIN,  /* start nothing more; let those in flight finish */
    STOP_CANCEL, /* hang up on them too */
};

struct orders {
    bool go;
    int64_t origin_ns; /* the run's start on our monotonic clock */
    int64_t lease_until_ns;
    enum stop_mode stop;
    struct end_cause stop_cause;
};

/* What it has spent so far, and what the requests in flight have reserved. */
struct commitment {
    double tokens;
    double cost;
};

/* What the engine has produced since the control loop last took it. */
struct engine_results {
    json_t *readiness; /* when it has changed; else NULL */
    json_t *events;    /* an array, or NULL */
    struct record_list records;
    struct capture_list captures;
    int64_t started; /* requests so far */
    int64_t ended;
    struct commitment commitment;
    bool is_last; /* then the last of the events is "ended" */
};

struct mailbox {
    pthread_mutex_t lock;
    struct orders orders;
    struct lease lease;
    int64_t read_origin_ns; /* as the engine last read it */
    struct engine_results results;
    struct wakeup *engine_wakeup; /* NULL while the engine is not listening */
    struct wakeup *control_wakeup;
};

/* For the control loop. Orders that only renew the lease, or move the start by microseconds, do not
 * wake the engine. */
void mailbox_init(struct mailbox *mailbox, struct wakeup *control_wakeup);
void mailbox_fini(struct mailbox *mailbox); /* once the last results have been taken */
void mailbox_send_orders(struct mailbox *mailbox, const struct orders *orders);
struct engine_results mailbox_take_results(struct mailbox *mailbox);

/* For the engine. The control loop is woken only by readiness, by a batch's worth of records, and
 * by the last event. */
void mailbox_listen(struct mailbox *mailbox, struct wakeup *engine_wakeup);
struct orders mailbox_read_orders(struct mailbox *mailbox); /* an expired lease stays so */
void mailbox_post_readiness(struct mailbox *mailbox, json_t *readiness);
void mailbox_post_start(struct mailbox *mailbox, int64_t started, struct commitment commitment);
void mailbox_post_record(struct mailbox *mailbox, const struct record *record);
void mailbox_post_capture(struct mailbox *mailbox, struct capture *capture);
void mailbox_post_event(struct mailbox *mailbox, json_t *event);
void mailbox_post_last_event(struct mailbox *mailbox, json_t *event);
