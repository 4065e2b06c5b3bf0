#include "agent/load/mailbox.h"

#include <stdlib.h>

#include "common/clock.h"

/* Small batches, so that sending one never keeps the engine off a shared core for long. */
enum {
    RECORDS_PER_WAKEUP = 40
};

static const int64_t NEGLIGIBLE_SHIFT_NS = 50 * MICROSECOND_NS;

void mailbox_init(struct mailbox *mailbox, struct wakeup *control_wakeup)
{
    *mailbox = (struct mailbox){.control_wakeup = control_wakeup};
    pthread_mutex_init(&mailbox->lock, NULL);
}

void mailbox_fini(struct mailbox *mailbox)
{
    pthread_mutex_destroy(&mailbox->lock);
}

static bool is_urgent(const struct mailbox *mailbox, const struct orders *orders)
{
    return orders->go != mailbox->orders.go || orders->stop != mailbox->orders.stop ||
           llabs(orders->origin_ns - mailbox->read_origin_ns) > NEGLIGIBLE_SHIFT_NS;
}

static void renew_lease(struct lease *lease, int64_t until_ns)
{
    if (lease->expires_ns == 0)
        lease->expires_ns = until_ns;
    else
        lease_renew(lease, until_ns, clock_monotonic_ns());
}

void mailbox_send_orders(struct mailbox *mailbox, const struct orders *orders)
{
    pthread_mutex_lock(&mailbox->lock);
    if (mailbox->engine_wakeup && is_urgent(mailbox, orders))
        wakeup_signal(mailbox->engine_wakeup);
    renew_lease(&mailbox->lease, orders->lease_until_ns);
    mailbox->orders = *orders;
    pthread_mutex_unlock(&mailbox->lock);
}

struct engine_results mailbox_take_results(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    struct engine_results results = mailbox->results;
    mailbox->results = (struct engine_results){
        .started = results.started,
        .ended = results.ended,
        .commitment = results.commitment,
    };
    pthread_mutex_unlock(&mailbox->lock);
    return results;
}

void mailbox_listen(struct mailbox *mailbox, struct wakeup *engine_wakeup)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->engine_wakeup = engine_wakeup;
    pthread_mutex_unlock(&mailbox->lock);
}

struct orders mailbox_read_orders(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    struct orders orders = mailbox->orders;
    orders.lease_until_ns = mailbox->lease.expires_ns;
    mailbox->read_origin_ns = orders.origin_ns;
    pthread_mutex_unlock(&mailbox->lock);
    return orders;
}

void mailbox_post_readiness(struct mailbox *mailbox, json_t *readiness)
{
    pthread_mutex_lock(&mailbox->lock);
    json_decref(mailbox->results.readiness);
    mailbox->results.readiness = readiness;
    pthread_mutex_unlock(&mailbox->lock);
    wakeup_signal(mailbox->control_wakeup);
}

void mailbox_post_start(struct mailbox *mailbox, int64_t started, struct commitment commitment)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->results.commitment = commitment;
    mailbox->results.started = started;
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_post_record(struct mailbox *mailbox, const struct record *record)
{
    pthread_mutex_lock(&mailbox->lock);
    record_list_add(&mailbox->results.records, record);
    mailbox->results.ended++;
    /* A request can fail before its start is posted. */
    if (mailbox->results.started < mailbox->results.ended)
        mailbox->results.started = mailbox->results.ended;
    bool has_enough = mailbox->results.records.count == RECORDS_PER_WAKEUP;
    pthread_mutex_unlock(&mailbox->lock);
    if (has_enough)
        wakeup_signal(mailbox->control_wakeup);
}

void mailbox_post_capture(struct mailbox *mailbox, struct capture *capture)
{
    pthread_mutex_lock(&mailbox->lock);
    capture_list_add(&mailbox->results.captures, capture);
    pthread_mutex_unlock(&mailbox->lock);
}

static void add_event(struct engine_results *results, json_t *event)
{
    if (!results->events)
        results->events = json_array();
    json_array_append_new(results->events, event);
}

void mailbox_post_event(struct mailbox *mailbox, json_t *event)
{
    pthread_mutex_lock(&mailbox->lock);
    add_event(&mailbox->results, event);
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_post_last_event(struct mailbox *mailbox, json_t *event)
{
    pthread_mutex_lock(&mailbox->lock);
    add_event(&mailbox->results, event);
    mailbox->results.is_last = true;
    pthread_mutex_unlock(&mailbox->lock);
    wakeup_signal(mailbox->control_wakeup);
}
