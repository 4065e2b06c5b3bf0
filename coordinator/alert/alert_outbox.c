#include "coordinator/alert/alert_outbox.h"

#include <curl/curl.h>
#include <glib.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/worker.h"

enum {
    TIMEOUT_S = 10,
    MAX_REFUSALS = 3,
    MAX_WAITING = 1000
};

static const int64_t FIRST_PAUSE_NS = SECOND_NS;
static const int64_t LONGEST_PAUSE_NS = 30 * SECOND_NS;

struct alert_outbox {
    struct writer *writer;
    const char *receiver_name;
    struct worker *worker;
    struct timer *timer;
    bool is_halted;

    GQueue messages; /* of struct stored_message; the first is the next to go */
    char *snapshot;  /* or NULL */
    enum {
        POSTING_MESSAGE,
        POSTING_SNAPSHOT,
        POSTING_OLD_SNAPSHOT, /* a newer one has come since */
    } posting;

    int refusals;     /* of the first message */
    int64_t pause_ns; /* before the next attempt; 0 unless the latest failed */
    struct delivery_status status;

    /* These belong to the worker during a post. */
    CURL *easy;
    struct curl_slist *headers;
    CURLcode result;
};

static void free_message(void *argument)
{
    struct stored_message *message = argument;
    free(message->body);
    free(message);
}

static void remove_message(struct alert_outbox *outbox, guint position)
{
    struct stored_message *message = g_queue_pop_nth(&outbox->messages, position);
    alerts_delete_message(outbox->writer, message->id);
    free_message(message);
    if (position == 0)
        outbox->refusals = 0;
}

static size_t discard_response(const char *bytes, size_t size, size_t count, void *owner)
{
    (void)bytes;
    (void)owner;
    return size * count;
}

static void post(void *argument)
{
    struct alert_outbox *outbox = argument;
    outbox->result = curl_easy_perform(outbox->easy);
}

static void note_success(struct alert_outbox *outbox)
{
    if (outbox->status.failing_since_us != 0)
        log_line("the %s takes alerts again", outbox->receiver_name);
    outbox->status.failing_since_us = 0;
    outbox->status.failure = (struct reason){0};
    outbox->pause_ns = 0;
    if (outbox->posting == POSTING_MESSAGE) {
        remove_message(outbox, 0);
    } else if (outbox->posting == POSTING_SNAPSHOT) {
        free(outbox->snapshot);
        outbox->snapshot = NULL;
    }
}

/* Bad Request, Content Too Large and Unprocessable Content: the next message may fare better. */
static bool blames_the_message(long http_status)
{
    return http_status == 400 || http_status == 413 || http_status == 422;
}

static void note_failure(struct alert_outbox *outbox, long http_status)
{
    struct delivery_status *status = &outbox->status;
    if (outbox->result != CURLE_OK)
        reason_set(&status->failure, "%s", curl_easy_strerror(outbox->result));
    else
        reason_set(&status->failure, "it answered with HTTP %ld", http_status);
    if (status->failing_since_us == 0)
        status->failing_since_us = clock_wall_us();
    log_line("the %s failed: %s", outbox->receiver_name, status->failure.text);
    outbox->pause_ns = CLAMP(2 * outbox->pause_ns, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
    if (outbox->posting != POSTING_MESSAGE || !blames_the_message(http_status))
        return;
    if (++outbox->refusals < MAX_REFUSALS)
        return;
    log_line("dropped a message that the %s refused %d times", outbox->receiver_name, MAX_REFUSALS);
    status->dropped++;
    remove_message(outbox, 0);
}

static void on_posted(void *argument)
{
    struct alert_outbox *outbox = argument;
    long http_status = 0;
    if (outbox->result == CURLE_OK)
        curl_easy_getinfo(outbox->easy, CURLINFO_RESPONSE_CODE, &http_status);
    if (http_status / 100 == 2)
        note_success(outbox);
    else
        note_failure(outbox, http_status);
    timer_start(outbox->timer, outbox->pause_ns);
}

static void post_next(void *argument)
{
    struct alert_outbox *outbox = argument;
    const struct stored_message *message = g_queue_peek_head(&outbox->messages);
    const char *body = message ? message->body : outbox->snapshot;
    if (!body || outbox->is_halted || worker_is_busy(outbox->worker))
        return;
    outbox->posting = message ? POSTING_MESSAGE : POSTING_SNAPSHOT;
    curl_easy_setopt(outbox->easy, CURLOPT_COPYPOSTFIELDS, body);
    if (!worker_start(outbox->worker)) {
        outbox->result = CURLE_FAILED_INIT;
        on_posted(outbox);
    }
}

struct alert_outbox *alert_outbox_new(uv_loop_t *loop, struct writer *writer,
                                      enum alert_receiver receiver, const char *url)
{
    struct alert_outbox *outbox = memory_new(1, sizeof *outbox);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    *outbox = (struct alert_outbox){
        .writer = writer,
        .receiver_name = alert_receiver_name(receiver),
        .worker = worker_new(loop, post, on_posted, outbox),
        .timer = timer_new(loop, post_next, outbox),
        .messages = G_QUEUE_INIT,
        .status = {.is_configured = true},
        .easy = memory_checked(curl_easy_init()),
        .headers = curl_slist_append(NULL, "Content-Type: application/json"),
    };
    curl_easy_setopt(outbox->easy, CURLOPT_URL, url);
    curl_easy_setopt(outbox->easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(outbox->easy, CURLOPT_HTTPHEADER, outbox->headers);
    curl_easy_setopt(outbox->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(outbox->easy, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(outbox->easy, CURLOPT_WRITEFUNCTION, discard_response);
    return outbox;
}

bool alert_outbox_halt(struct alert_outbox *outbox)
{
    outbox->is_halted = true;
    return !worker_is_busy(outbox->worker);
}

void alert_outbox_free(struct alert_outbox *outbox)
{
    if (!outbox)
        return;
    timer_free(outbox->timer);
    worker_free(outbox->worker);
    curl_easy_cleanup(outbox->easy);
    curl_slist_free_all(outbox->headers);
    g_queue_clear_full(&outbox->messages, free_message);
    free(outbox->snapshot);
    free(outbox);
    curl_global_cleanup();
}

/* After a failure, the timer is already set for the next attempt. */
static void wake(struct alert_outbox *outbox)
{
    if (outbox->pause_ns == 0)
        timer_start(outbox->timer, 0);
}

void alert_outbox_add(struct alert_outbox *outbox, int64_t id, const char *body)
{
    if (g_queue_get_length(&outbox->messages) >= MAX_WAITING) {
        log_line("dropped an old message for the %s, since %d are waiting", outbox->receiver_name,
                 MAX_WAITING);
        outbox->status.dropped++;
        remove_message(outbox, 1); /* the first may be on its way */
    }
    struct stored_message *message = memory_new(1, sizeof *message);
    *message = (struct stored_message){id, memory_copy_text(body)};
    g_queue_push_tail(&outbox->messages, message);
    wake(outbox);
}

void alert_outbox_set_snapshot(struct alert_outbox *outbox, char *body)
{
    free(outbox->snapshot);
    outbox->snapshot = body;
    if (outbox->posting == POSTING_SNAPSHOT)
        outbox->posting = POSTING_OLD_SNAPSHOT;
    wake(outbox);
}

struct delivery_status alert_outbox_status(const struct alert_outbox *outbox)
{
    struct delivery_status status = outbox->status;
    status.waiting = outbox->messages.length;
    return status;
}
