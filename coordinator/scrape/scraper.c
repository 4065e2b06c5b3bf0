#include "coordinator/scrape/scraper.h"

#include <curl/curl.h>
#include <math.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "common/client_certificate.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/reason.h"
#include "common/url_origin.h"
#include "common/worker.h"
#include "coordinator/scrape/prometheus_parser.h"
#include "coordinator/store/server_samples.h"

enum {
    TIMEOUT_MS = 3000,
    MAX_PAGE_BYTES = 16 * 1024 * 1024,
    READINGS_IN_A_RUN = 1000, /* as far as the periods below allow */
};

static const int64_t SHORTEST_PERIOD_NS = SECOND_NS / 2;
static const int64_t LONGEST_PERIOD_NS = 15 * SECOND_NS;

struct page_scraper {
    struct scraper_settings settings;
    struct sample_source source;
    struct reason description; /* for a note; it never holds the URL, which may have secrets */
    struct timer *timer;
    bool has_noted_failure;
    struct worker *worker;
    bool is_abandoned; /* page_scraper_free came during a fetch, whose end frees it */

    /* These belong to the worker during a fetch. */
    CURL *easy;
    struct client_certificate *certificate; /* may be NULL */
    CURLcode result;
    char failure[CURL_ERROR_SIZE];
    struct buffer page;
    struct server_reading reading;
};

struct scraper {
    struct page_scraper *pages[MAX_METRICS_URLS];
    size_t page_count;
};

static void page_scraper_free(struct page_scraper *scraper)
{
    timer_free(scraper->timer);
    scraper->timer = NULL;
    if (worker_is_busy(scraper->worker)) {
        scraper->is_abandoned = true;
        return;
    }
    worker_free(scraper->worker);
    curl_easy_cleanup(scraper->easy);
    client_certificate_free(scraper->certificate);
    buffer_fini(&scraper->page);
    free(scraper);
    curl_global_cleanup();
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *argument)
{
    struct buffer *page = argument;
    buffer_append(page, bytes, size * count);
    return page->length > MAX_PAGE_BYTES ? 0 : size * count;
}

static void fetch(void *argument)
{
    struct page_scraper *scraper = argument;
    buffer_clear(&scraper->page);
    scraper->result = curl_easy_perform(scraper->easy);
    scraper->reading =
        prometheus_parse(scraper->result == CURLE_OK ? buffer_text(&scraper->page) : "");
}

/* False if the reading has no metric. */
static bool save_reading(const struct page_scraper *scraper)
{
    json_t *metrics = json_object();
    for (enum server_metric metric = 0; metric < SERVER_METRIC_COUNT; metric++) {
        if (!isnan(scraper->reading.values[metric]))
            field_set_number(metrics, server_metric_name(metric), scraper->reading.values[metric]);
    }
    if (json_object_size(metrics) == 0) {
        json_decref(metrics);
        return false;
    }
    run_writer_save_server_metrics(scraper->settings.run_writer, scraper->source.name, metrics);
    return true;
}

static void note_failure_once(struct page_scraper *scraper, const char *why)
{
    if (scraper->has_noted_failure)
        return;
    scraper->has_noted_failure = true;
    struct reason note;
    reason_set(&note, "nothing from %s: %s", scraper->description.text, why);
    scraper->settings.on_note(scraper->settings.owner, note.text);
}

static void on_fetched(void *argument)
{
    struct page_scraper *scraper = argument;
    if (scraper->is_abandoned)
        page_scraper_free(scraper);
    else if (!save_reading(scraper))
        note_failure_once(scraper, scraper->result == CURLE_OK
                                       ? "it has no metric of vLLM, SGLang, TGI or llama.cpp"
                                       : scraper->failure);
}

static void start_fetch(void *argument)
{
    struct page_scraper *scraper = argument;
    if (!worker_is_busy(scraper->worker) && !worker_start(scraper->worker))
        note_failure_once(scraper, "no thread could be started to fetch it");
}

/* Refuses the same addresses as an agent does. */
static curl_socket_t open_socket(void *owner, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)owner;
    (void)purpose;
    if (socket_address_is_forbidden(&address->addr))
        return CURL_SOCKET_BAD;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static CURL *new_transfer(const struct target *target, const char *url, struct buffer *page)
{
    CURL *easy = memory_checked(curl_easy_init());
    struct curl_blob trusted = {(void *)target->trusted_certificates,
                                strlen(target->trusted_certificates), CURL_BLOB_COPY};
    curl_easy_setopt(easy, CURLOPT_URL, url);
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

static CURLcode on_tls_start(CURL *easy, void *context, void *argument)
{
    (void)easy;
    const struct client_certificate *certificate = argument;
    int used = SSL_CTX_use_cert_and_key(context, certificate->own, certificate->key,
                                        certificate->issuers, true);
    return used == 1 ? CURLE_OK : CURLE_SSL_CERTPROBLEM;
}

static void use_client_certificate(struct page_scraper *scraper, const json_t *fields)
{
    struct error unused; /* compiling has checked it */
    scraper->certificate = client_certificate_parse(fields, &unused);
    if (!scraper->certificate)
        return;
    curl_easy_setopt(scraper->easy, CURLOPT_SSL_CTX_FUNCTION, on_tls_start);
    curl_easy_setopt(scraper->easy, CURLOPT_SSL_CTX_DATA, scraper->certificate);
}

static int64_t period_for(int64_t run_length_ns)
{
    return greatest(SHORTEST_PERIOD_NS,
                    least(run_length_ns / READINGS_IN_A_RUN, LONGEST_PERIOD_NS));
}

static struct page_scraper *page_scraper_new(const struct scraper_settings *settings,
                                             const struct target *target, size_t page)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct page_scraper *scraper = memory_new(1, sizeof *scraper);
    scraper->settings = *settings;
    scraper->source = server_samples_source(target->name, page);
    if (target->metrics_url_count == 1)
        reason_set(&scraper->description, "the metrics_url of target %s", target->name);
    else
        reason_set(&scraper->description, "metrics_url %zu of target %s", page + 1, target->name);
    scraper->timer = timer_new(settings->loop, start_fetch, scraper);
    scraper->worker = worker_new(settings->loop, fetch, on_fetched, scraper);
    scraper->easy = new_transfer(target, target->metrics_urls[page], &scraper->page);
    curl_easy_setopt(scraper->easy, CURLOPT_ERRORBUFFER, scraper->failure);
    if (target->client_certificates)
        use_client_certificate(scraper, target->client_certificates);
    timer_repeat(scraper->timer, period_for(settings->run_length_ns));
    start_fetch(scraper);
    return scraper;
}

struct scraper *scraper_new(const struct scraper_settings *settings, const struct target *target)
{
    if (target->metrics_url_count == 0)
        return NULL;
    struct scraper *scraper = memory_new(1, sizeof *scraper);
    scraper->page_count = target->metrics_url_count;
    for (size_t page = 0; page < scraper->page_count; page++)
        scraper->pages[page] = page_scraper_new(settings, target, page);
    return scraper;
}

void scraper_free(struct scraper *scraper)
{
    for (size_t page = 0; scraper && page < scraper->page_count; page++)
        page_scraper_free(scraper->pages[page]);
    free(scraper);
}
