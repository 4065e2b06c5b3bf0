#include "agent/load/mailbox.h"

/* Small batches, so that sending one never keeps the engine off a shared core for long. */
enum {
    RECORDS_WORTH_A_RING = 40
};

void mailbox_init(struct mailbox *mailbox, struct wakeup *control_bell)
{
    *mailbox = (struct mailbox){.control_bell = control_bell};
    pthread_mutex_init(&mailbox->lock, NULL);
}

void mailbox_fini(struct mailbox *mailbox)
{
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_send_orders(struct mailbox *mailbox, const struct orders *orders)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->orders = *orders;
    if (mailbox->engine_bell)
        wakeup_signal(mailbox->engine_bell);
    pthread_mutex_unlock(&mailbox->lock);
}

struct news mailbox_take_news(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    struct news news = mailbox->news;
    mailbox->news = (struct news){.started = news.started, .ended = news.ended};
    pthread_mutex_unlock(&mailbox->lock);
    return news;
}

void mailbox_listen(struct mailbox *mailbox, struct wakeup *engine_bell)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->engine_bell = engine_bell;
    pthread_mutex_unlock(&mailbox->lock);
}

struct orders mailbox_read_orders(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    struct orders orders = mailbox->orders;
    pthread_mutex_unlock(&mailbox->lock);
    return orders;
}

void mailbox_post_readiness(struct mailbox *mailbox, json_t *readiness)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->news.readiness = readiness;
    pthread_mutex_unlock(&mailbox->lock);
    wakeup_signal(mailbox->control_bell);
}

void mailbox_post_start(struct mailbox *mailbox, int64_t started)
{
    pthread_mutex_lock(&mailbox->lock);
    mailbox->news.started = started;
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_post_record(struct mailbox *mailbox, const struct record *record)
{
    pthread_mutex_lock(&mailbox->lock);
    record_list_add(&mailbox->news.records, record);
    mailbox->news.ended++;
    /* A request can fail before its start is posted. */
    if (mailbox->news.started < mailbox->news.ended)
        mailbox->news.started = mailbox->news.ended;
    bool has_enough = mailbox->news.records.count == RECORDS_WORTH_A_RING;
    pthread_mutex_unlock(&mailbox->lock);
    if (has_enough)
        wakeup_signal(mailbox->control_bell);
}

static void add_event(struct news *news, json_t *event)
{
    if (!news->events)
        news->events = json_array();
    json_array_append_new(news->events, event);
}

void mailbox_post_event(struct mailbox *mailbox, json_t *event)
{
    pthread_mutex_lock(&mailbox->lock);
    add_event(&mailbox->news, event);
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_post_last_event(struct mailbox *mailbox, json_t *event)
{
    pthread_mutex_lock(&mailbox->lock);
    add_event(&mailbox->news, event);
    mailbox->news.is_last = true;
    pthread_mutex_unlock(&mailbox->lock);
    wakeup_signal(mailbox->control_bell);
}
