#include "coordinator/scrape/scraper.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "common/event_loop.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/url_origin.h"
#include "coordinator/scrape/prometheus_parser.h"

enum {
    TIMEOUT_MS = 3000,
    MAX_PAGE_BYTES = 16 * 1024 * 1024
};

struct scraper {
    uv_loop_t *loop;
    char target[NAME_BYTES];
    struct timer *timer;
    scraper_handler *handler; /* NULL once freed during a fetch */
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
    struct scraper *scraper = work->data;
    buffer_clear(&scraper->page);
    scraper->result = curl_easy_perform(scraper->easy);
    json_decref(scraper->readings);
    scraper->readings =
        prometheus_read(scraper->result == CURLE_OK ? buffer_text(&scraper->page) : "");
}

static void on_fetched(uv_work_t *work, int status)
{
    (void)status;
    struct scraper *scraper = work->data;
    scraper->fetching = false;
    if (!scraper->handler) {
        scraper_free(scraper);
    } else if (json_object_size(scraper->readings) > 0) {
        scraper->handler(scraper->owner, scraper->target, scraper->readings, NULL);
    } else if (!scraper->has_complained) {
        scraper->has_complained = true;
        scraper->handler(scraper->owner, scraper->target, NULL,
                         scraper->result == CURLE_OK
                             ? "it has no metric of vLLM, SGLang, TGI or llama.cpp"
                             : scraper->failure);
    }
}

static void on_period(void *argument)
{
    struct scraper *scraper = argument;
    if (!scraper->fetching)
        scraper->fetching = uv_queue_work(scraper->loop, &scraper->work, fetch, on_fetched) == 0;
}

static curl_socket_t open_socket(void *owner, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)owner;
    (void)purpose;
    if (socket_address_is_forbidden(&address->addr))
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

struct scraper *scraper_new(uv_loop_t *loop, const struct target *target, int64_t period_ns,
                            scraper_handler *handler, void *owner)
{
    if (!target->metrics_url[0])
        return NULL;
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct scraper *scraper = memory_new(1, sizeof *scraper);
    *scraper = (struct scraper){.loop = loop,
                                .timer = timer_new(loop, on_period, scraper),
                                .handler = handler,
                                .owner = owner};
    text_clean(scraper->target, sizeof scraper->target, target->name);
    scraper->work.data = scraper;
    scraper->easy = configure(target, &scraper->page);
    curl_easy_setopt(scraper->easy, CURLOPT_ERRORBUFFER, scraper->failure);
    timer_repeat(scraper->timer, period_ns);
    on_period(scraper);
    return scraper;
}

void scraper_free(struct scraper *scraper)
{
    if (!scraper)
        return;
    timer_free(scraper->timer);
    scraper->timer = NULL;
    scraper->handler = NULL;
    if (scraper->fetching)
        return;
    curl_easy_cleanup(scraper->easy);
    buffer_fini(&scraper->page);
    json_decref(scraper->readings);
    free(scraper);
    curl_global_cleanup();
}
