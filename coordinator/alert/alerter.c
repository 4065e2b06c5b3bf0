#include "coordinator/alert/alerter.h"

#include <stdlib.h>
#include <string.h>

#include "common/event_loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/alert/alertmanager.h"
#include "coordinator/alert/message_text.h"
#include "coordinator/alert/saved_alerts.h"
#include "coordinator/alert/webhook.h"

struct alerter {
    struct writer *writer;
    GTree *schedules;                              /* name -> struct schedule_alerts */
    struct alert_outbox *outboxes[RECEIVER_COUNT]; /* NULL for a receiver that was not given */
    int64_t last_message_id;
    char *base_url;
    struct links links;
    struct timer *tick;
    struct timer *resend;
};

/* A change on its way to the store. */
struct pending_change {
    struct alerter *alerter;
    char schedule[NAME_BYTES];
    bool has_news;
    struct alert_change change;
};

/* Takes over the value, and gives NULL for NULL. */
static char *encode(json_t *value)
{
    char *text = value ? memory_checked(json_dumps(value, JSON_COMPACT)) : NULL;
    json_decref(value);
    return text;
}

static void send_all_firing(void *argument)
{
    struct alerter *alerter = argument;
    struct alert_outbox *outbox = alerter->outboxes[RECEIVER_ALERTMANAGER];
    if (!outbox)
        return;
    json_t *firing = json_array();
    GPtrArray *schedules = alerter_list(alerter);
    for (guint i = 0; i < schedules->len; i++)
        alertmanager_add_firing(firing, schedules->pdata[i], &alerter->links, clock_wall_us());
    g_ptr_array_unref(schedules);
    alert_outbox_set_snapshot(outbox, encode(firing));
    timer_start(alerter->resend, ALERTMANAGER_RESEND_NS);
}

static bool write_change(sqlite3 *database, void *task, struct error *error)
{
    const struct pending_change *pending = task;
    return alerts_write_change(database, &pending->change, error);
}

/* A message goes out even if it could not be stored, since a full disk must not silence alerts. */
static void on_change_written(void *task, const char *failure)
{
    struct pending_change *pending = task;
    struct alerter *alerter = pending->alerter;
    if (failure)
        log_line("%s: cannot write its alerts to %s", pending->schedule, failure);
    for (size_t i = 0; i < RECEIVER_COUNT; i++) {
        struct stored_message *message = &pending->change.messages[i];
        if (message->body)
            alert_outbox_add(alerter->outboxes[i], message->id, message->body);
        free(message->body);
    }
    if (pending->has_news)
        send_all_firing(alerter);
    free(pending->change.state);
    free(pending);
}

static void log_notices(const struct schedule_alerts *alerts)
{
    struct buffer text = {0};
    message_text_append(&text, alerts);
    char **lines = g_strsplit(buffer_text(&text), "\n", 0);
    for (char **line = lines; *line; line++)
        log_line("%s", *line);
    g_strfreev(lines);
    buffer_fini(&text);
}

static void write_messages(struct alerter *alerter, const struct schedule_alerts *alerts,
                           struct stored_message *messages)
{
    int64_t now_us = clock_wall_us();
    if (alerter->outboxes[RECEIVER_WEBHOOK])
        messages[RECEIVER_WEBHOOK].body = encode(webhook_message(alerts, &alerter->links, now_us));
    if (alerter->outboxes[RECEIVER_ALERTMANAGER])
        messages[RECEIVER_ALERTMANAGER].body =
            encode(alertmanager_ended(alerts, &alerter->links, now_us));
    for (size_t i = 0; i < RECEIVER_COUNT; i++)
        messages[i].id = ++alerter->last_message_id;
}

void alerter_publish(struct alerter *alerter, struct schedule_alerts *alerts)
{
    struct pending_change *pending = memory_new(1, sizeof *pending);
    pending->alerter = alerter;
    memcpy(pending->schedule, alerts->name, sizeof pending->schedule);
    pending->change.schedule = pending->schedule;
    pending->has_news = alerts->notices->len > 0;
    if (pending->has_news) {
        log_notices(alerts);
        write_messages(alerter, alerts, pending->change.messages);
        g_array_set_size(alerts->notices, 0);
    }
    if (alerts->state == WATCH_REMOVED)
        g_tree_remove(alerter->schedules, pending->schedule);
    else
        pending->change.state = encode(saved_alerts_write(alerts));
    writer_submit(alerter->writer, write_change, on_change_written, pending);
}

static void on_tick(void *argument)
{
    struct alerter *alerter = argument;
    GPtrArray *schedules = alerter_list(alerter);
    for (guint i = 0; i < schedules->len; i++) {
        struct schedule_alerts *alerts = schedules->pdata[i];
        schedule_alerts_tick(alerts, clock_wall_us());
        if (alerts->notices->len > 0)
            alerter_publish(alerter, alerts);
    }
    g_ptr_array_unref(schedules);
}

static void restore_state(void *owner, const char *schedule, const json_t *state)
{
    struct alerter *alerter = owner;
    struct schedule_alerts *alerts = saved_alerts_read(schedule, state);
    g_tree_replace(alerter->schedules, alerts->name, alerts);
}

/* A message for a receiver that `serve` was not given this time stays in the store. */
static void restore_message(void *owner, enum alert_receiver receiver, int64_t id, const char *body)
{
    struct alerter *alerter = owner;
    alerter->last_message_id = id;
    if (alerter->outboxes[receiver])
        alert_outbox_add(alerter->outboxes[receiver], id, body);
}

static int compare_names(const void *left, const void *right, void *unused)
{
    (void)unused;
    return strcmp(left, right);
}

static void free_schedule_alerts(void *alerts)
{
    schedule_alerts_free(alerts);
}

static struct alert_outbox *open_alertmanager(uv_loop_t *loop, struct writer *writer,
                                              const char *url)
{
    const char *path = text_ends_with(url, ALERTMANAGER_PATH) ? "" : ALERTMANAGER_PATH;
    char *endpoint = g_strconcat(url, path, NULL);
    struct alert_outbox *outbox = alert_outbox_new(loop, writer, RECEIVER_ALERTMANAGER, endpoint);
    g_free(endpoint);
    return outbox;
}

struct alerter *alerter_new(uv_loop_t *loop, struct writer *writer, const char *webhook_url,
                            const char *alertmanager_url, struct error *error)
{
    static const struct alert_store_handlers handlers = {restore_state, restore_message};
    struct alerter *alerter = memory_new(1, sizeof *alerter);
    alerter->writer = writer;
    alerter->schedules = g_tree_new_full(compare_names, NULL, NULL, free_schedule_alerts);
    alerter->tick = timer_new(loop, on_tick, alerter);
    alerter->resend = timer_new(loop, send_all_firing, alerter);
    if (webhook_url)
        alerter->outboxes[RECEIVER_WEBHOOK] =
            alert_outbox_new(loop, writer, RECEIVER_WEBHOOK, webhook_url);
    if (alertmanager_url)
        alerter->outboxes[RECEIVER_ALERTMANAGER] =
            open_alertmanager(loop, writer, alertmanager_url);
    if (alerts_load(writer_path(writer), &handlers, alerter, error))
        return alerter;
    alerter_free(alerter);
    return NULL;
}

void alerter_start(struct alerter *alerter, struct links links)
{
    alerter->base_url = memory_copy_text(links.base_url);
    alerter->links = (struct links){alerter->base_url};
    timer_repeat(alerter->tick, SECOND_NS);
    timer_start(alerter->resend, 0);
}

bool alerter_halt(struct alerter *alerter)
{
    bool is_idle = true;
    timer_stop(alerter->tick);
    for (size_t i = 0; i < RECEIVER_COUNT; i++) {
        if (alerter->outboxes[i] && !alert_outbox_halt(alerter->outboxes[i]))
            is_idle = false;
    }
    return is_idle;
}

void alerter_free(struct alerter *alerter)
{
    if (!alerter)
        return;
    for (size_t i = 0; i < RECEIVER_COUNT; i++)
        alert_outbox_free(alerter->outboxes[i]);
    timer_free(alerter->tick);
    timer_free(alerter->resend);
    g_tree_destroy(alerter->schedules);
    free(alerter->base_url);
    free(alerter);
}

struct schedule_alerts *alerter_open(struct alerter *alerter, const char *schedule)
{
    struct schedule_alerts *alerts = g_tree_lookup(alerter->schedules, schedule);
    if (!alerts) {
        alerts = schedule_alerts_new(schedule);
        g_tree_replace(alerter->schedules, alerts->name, alerts);
    }
    return alerts;
}

const struct schedule_alerts *alerter_find(const struct alerter *alerter, const char *schedule)
{
    return g_tree_lookup(alerter->schedules, schedule);
}

GPtrArray *alerter_list(const struct alerter *alerter)
{
    GPtrArray *list = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(alerter->schedules); node;
         node = g_tree_node_next(node))
        g_ptr_array_add(list, g_tree_node_value(node));
    return list;
}

struct delivery_status alerter_delivery(const struct alerter *alerter, enum alert_receiver receiver)
{
    const struct alert_outbox *outbox = alerter->outboxes[receiver];
    return outbox ? alert_outbox_status(outbox) : (struct delivery_status){0};
}
