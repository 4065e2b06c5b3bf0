#include "coordinator/alert/webhook.h"

#include <curl/curl.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    TIMEOUT_S = 10,
    MOST_TRIES = 9,
    MOST_WAITING = 1000
};

struct webhook {
    uv_loop_t *loop;
    struct timer *timer; /* NULL once freed during a post */
    webhook_handler *on_done;
    void *owner;
    json_t *messages;
    int tries;

    /* These belong to a worker thread while `is_posting`. */
    uv_work_t work;
    bool is_posting;
    CURL *easy;
    struct curl_slist *headers;
    CURLcode result;
};

static size_t discard(const char *bytes, size_t size, size_t count, void *owner)
{
    (void)bytes;
    (void)owner;
    return size * count;
}

static const char *first_message(const struct webhook *webhook)
{
    return json_string_value(json_array_get(webhook->messages, 0));
}

static void post(uv_work_t *work)
{
    struct webhook *webhook = work->data;
    webhook->result = curl_easy_perform(webhook->easy);
}

static void on_posted(uv_work_t *work, int unused)
{
    (void)unused;
    struct webhook *webhook = work->data;
    long status = 0;
    webhook->is_posting = false;
    if (!webhook->timer) {
        webhook_free(webhook);
        return;
    }
    curl_easy_getinfo(webhook->easy, CURLINFO_RESPONSE_CODE, &status);
    bool was_taken = webhook->result == CURLE_OK && status / 100 == 2;
    if (webhook->result != CURLE_OK)
        log_line("the webhook failed: %s", curl_easy_strerror(webhook->result));
    else if (!was_taken)
        log_line("the webhook answered with HTTP %ld", status);
    if (!was_taken && ++webhook->tries < MOST_TRIES) {
        timer_start(webhook->timer, SECOND_NS << (webhook->tries - 1));
        return;
    }
    webhook->on_done(webhook->owner, first_message(webhook));
    json_array_remove(webhook->messages, 0);
    webhook->tries = 0;
    timer_start(webhook->timer, 0);
}

/* Slack reads these three as markup, with which a server's words could call a whole channel. */
static char *encode(const char *message)
{
    struct buffer text = {0};
    buffer_append_text(&text, message);
    text_replace(&text, "&", "&amp;");
    text_replace(&text, "<", "&lt;");
    text_replace(&text, ">", "&gt;");
    json_t *body = json_pack("{ss sb}", "text", buffer_text(&text), "mrkdwn", false);
    char *encoded = memory_checked(json_dumps(body, JSON_COMPACT));
    json_decref(body);
    buffer_fini(&text);
    return encoded;
}

static void post_first(void *argument)
{
    struct webhook *webhook = argument;
    if (webhook->is_posting || !first_message(webhook))
        return;
    char *body = encode(first_message(webhook));
    curl_easy_setopt(webhook->easy, CURLOPT_COPYPOSTFIELDS, body);
    free(body);
    webhook->is_posting = uv_queue_work(webhook->loop, &webhook->work, post, on_posted) == 0;
}

struct webhook *webhook_new(uv_loop_t *loop, const char *url, webhook_handler *on_done, void *owner)
{
    struct webhook *webhook = memory_new(1, sizeof *webhook);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    *webhook = (struct webhook){
        .loop = loop,
        .timer = timer_new(loop, post_first, webhook),
        .on_done = on_done,
        .owner = owner,
        .messages = json_array(),
        .work.data = webhook,
        .easy = memory_checked(curl_easy_init()),
        .headers = curl_slist_append(NULL, "Content-Type: application/json"),
    };
    curl_easy_setopt(webhook->easy, CURLOPT_URL, url);
    curl_easy_setopt(webhook->easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(webhook->easy, CURLOPT_HTTPHEADER, webhook->headers);
    curl_easy_setopt(webhook->easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(webhook->easy, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(webhook->easy, CURLOPT_WRITEFUNCTION, discard);
    return webhook;
}

void webhook_free(struct webhook *webhook)
{
    if (!webhook)
        return;
    timer_free(webhook->timer);
    webhook->timer = NULL;
    if (webhook->is_posting)
        return;
    curl_easy_cleanup(webhook->easy);
    curl_slist_free_all(webhook->headers);
    json_decref(webhook->messages);
    free(webhook);
    curl_global_cleanup();
}

void webhook_send(struct webhook *webhook, const char *message)
{
    if (json_array_size(webhook->messages) >= MOST_WAITING) {
        log_line("dropped a message for the webhook, since %d are waiting", MOST_WAITING);
        return;
    }
    json_array_append_new(webhook->messages, json_string(message));
    if (json_array_size(webhook->messages) == 1)
        timer_start(webhook->timer, 0);
}
