#include "coordinator/scrape/scraper.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "common/event_loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/scrape/prometheus_parser.h"

enum {
    TIMEOUT_MS = 3000,
    MAX_PAGE_BYTES = 16 * 1024 * 1024
};

struct sampler {
    uv_loop_t *loop;
    char target[NAME_BYTES];
    struct timer *timer;
    sampler_handler *handler; /* NULL once freed during a fetch */
    void *owner;
    bool has_complained;

    /* These belong to a worker thread while `fetching`. */
    uv_work_t work;
    bool fetching;
    CURL *easy;
    CURLcode result;
    char failure[CURL_ERROR_SIZE];
    struct buffer page;
    json_t *readings;
};

static size_t on_bytes(char *bytes, size_t size, size_t count, void *argument)
{
    struct buffer *page = argument;
    buffer_append(page, bytes, size * count);
    return page->length > MAX_PAGE_BYTES ? 0 : size * count;
}

static void fetch(uv_work_t *work)
{
    struct sampler *sampler = work->data;
    buffer_clear(&sampler->page);
    sampler->result = curl_easy_perform(sampler->easy);
    json_decref(sampler->readings);
    sampler->readings =
        prometheus_read(sampler->result == CURLE_OK ? buffer_text(&sampler->page) : "");
}

static void on_fetched(uv_work_t *work, int status)
{
    (void)status;
    struct sampler *sampler = work->data;
    sampler->fetching = false;
    if (!sampler->handler) {
        sampler_free(sampler);
    } else if (json_object_size(sampler->readings) > 0) {
        sampler->handler(sampler->owner, sampler->target, sampler->readings, NULL);
    } else if (!sampler->has_complained) {
        sampler->has_complained = true;
        sampler->handler(sampler->owner, sampler->target, NULL,
                         sampler->result == CURLE_OK
                             ? "it has no metric of vLLM, SGLang, TGI or llama.cpp"
                             : sampler->failure);
    }
}

static void on_period(void *argument)
{
    struct sampler *sampler = argument;
    if (!sampler->fetching)
        sampler->fetching = uv_queue_work(sampler->loop, &sampler->work, fetch, on_fetched) == 0;
}

static curl_socket_t open_socket(void *owner, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)owner;
    (void)purpose;
    if (origin_address_is_forbidden(&address->addr))
        return CURL_SOCKET_BAD;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static CURL *configure(const struct target *target, struct buffer *page)
{
    CURL *easy = memory_checked(curl_easy_init());
    struct curl_blob trusted = {(void *)target->trusted_certificates,
                                strlen(target->trusted_certificates), CURL_BLOB_COPY};
    curl_easy_setopt(easy, CURLOPT_URL, target->metrics_url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, page);
    if (trusted.len > 0)
        curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &trusted);
    return easy;
}

struct sampler *sampler_new(uv_loop_t *loop, const struct target *target, int64_t period_ns,
                            sampler_handler *handler, void *owner)
{
    if (!target->metrics_url[0])
        return NULL;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct sampler *sampler = memory_new(1, sizeof *sampler);
    *sampler = (struct sampler){.loop = loop,
                                .timer = timer_new(loop, on_period, sampler),
                                .handler = handler,
                                .owner = owner};
    text_clean(sampler->target, sizeof sampler->target, target->name);
    sampler->work.data = sampler;
    sampler->easy = configure(target, &sampler->page);
    curl_easy_setopt(sampler->easy, CURLOPT_ERRORBUFFER, sampler->failure);
    timer_repeat(sampler->timer, period_ns);
    on_period(sampler);
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    timer_free(sampler->timer);
    sampler->timer = NULL;
    sampler->handler = NULL;
    if (sampler->fetching)
        return;
    curl_easy_cleanup(sampler->easy);
    buffer_fini(&sampler->page);
    json_decref(sampler->readings);
    free(sampler);
    curl_global_cleanup();
}
