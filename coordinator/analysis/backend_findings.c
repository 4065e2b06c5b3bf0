#include "coordinator/analysis/backend_findings.h"

#include "common/clock.h"
#include "common/label.h"
#include "coordinator/analysis/backend_name.h"

enum {
    MOST_NAMED = 3,               /* in one finding */
    RESPONSES_TO_EXPECT_TWO = 20, /* a balancer would have used a second backend by then */
    LEAST_MISSED_READINGS = 3,
};

/* Of the times at which the metrics pages were read. */
static const double LEAST_MISSED_SHARE = 0.25;

static void append_remainder(struct buffer *text, size_t count)
{
    if (count > MOST_NAMED)
        buffer_format(text, " and %zu more", count - MOST_NAMED);
}

static void append_difference(struct buffer *text, enum backend_measure measure,
                              struct backend_difference difference)
{
    static const char *const names[BACKEND_MEASURE_COUNT] = {
        [BACKEND_TTFT] = "TTFT", [BACKEND_TPOT] = "TPOT", [BACKEND_E2E] = "E2E"};
    if (measure == BACKEND_FAILURES)
        buffer_format(text, "%.3g%% failed against %.3g%%", 100 * difference.own,
                      100 * difference.others);
    else
        buffer_format(text, "%s is %.1f times theirs (typically %s ms against %s)", names[measure],
                      difference.own / difference.others, label_value(difference.own).text,
                      label_value(difference.others).text);
}

/* The first with its evidence, and the names of the rest. */
static struct buffer describe_outliers(const struct backend_outliers *outliers)
{
    const struct backend_outlier *first = &outliers->items[0];
    bool is_slower = !isnan(first->differences[BACKEND_TTFT].own) ||
                     !isnan(first->differences[BACKEND_TPOT].own) ||
                     !isnan(first->differences[BACKEND_E2E].own);
    struct buffer text = {0};
    buffer_format(&text, "Backend %s %s than the others on like requests", first->name,
                  is_slower ? "is slower" : "fails more");
    const char *separator = ": ";
    for (enum backend_measure measure = 0; measure < BACKEND_MEASURE_COUNT; measure++) {
        if (isnan(first->differences[measure].own))
            continue;
        buffer_append_text(&text, separator);
        append_difference(&text, measure, first->differences[measure]);
        separator = ", and ";
    }
    for (size_t i = 1; i < outliers->count && i <= MOST_NAMED; i++)
        buffer_format(&text, "%s%s", i == 1 ? ". Also worse than the rest: " : ", ",
                      outliers->items[i].name);
    append_remainder(&text, outliers->count - 1);
    return text;
}

static void tell_of_outliers(const struct evidence *evidence, const char *code,
                             const struct backend_outliers *outliers, const char *advice)
{
    if (outliers->count == 0)
        return;
    struct buffer text = describe_outliers(outliers);
    FIND(evidence, code, "%s. %s", text.data, advice);
    buffer_fini(&text);
}

static void find_stopped_backends(const struct evidence *evidence)
{
    const struct backend_summary *backends = &evidence->target->backends;
    if (backends->stopped_count == 0)
        return;
    struct buffer names = {0};
    for (size_t i = 0; i < MIN(backends->stopped_count, MOST_NAMED); i++) {
        const struct stopped_backend *stopped = &backends->stopped[i];
        int64_t tenths = (int64_t)ceil(10 * stopped->last_answer_s);
        buffer_format(&names, "%s%s (after %s)", i == 0 ? "" : ", ", stopped->name,
                      label_duration(tenths * (SECOND_NS / 10)).text);
    }
    append_remainder(&names, backends->stopped_count);
    FIND(evidence, "backend_stopped",
         "%s %s failed and answered no more, so the rest of the run measures fewer backends. Look "
         "for a crash in the log, and use `report --to` and `--from` to see before and after.",
         backends->stopped_count == 1 ? "Backend" : "Backends", names.data);
    buffer_fini(&names);
}

void find_slow_backend(const struct evidence *evidence)
{
    const struct backend_summary *backends = &evidence->target->backends;
    tell_of_outliers(evidence, "slow_backend", &backends->slow,
                     "Compare its GPU, settings and log with another's, or send it less.");
    tell_of_outliers(evidence, "uneven_load", &backends->overloaded,
                     "But it had more requests in flight, and at equal load it was mostly as fast. "
                     "Balance by least connections, and check its weight and its number of slots.");
    find_stopped_backends(evidence);
}

void find_backend_retries(const struct evidence *evidence)
{
    const struct backend_summary *backends = &evidence->target->backends;
    if (backends->retries_count == 0)
        return;
    struct buffer places = {0};
    for (size_t i = 0; i < MIN(backends->retries_count, MOST_NAMED); i++)
        buffer_format(&places, "%s%s (%s)", i == 0 ? "" : ", ", backends->retries[i].name,
                      label_count((double)backends->retries[i].count).text);
    append_remainder(&places, backends->retries_count);
    FIND(evidence, "backend_retried",
         "The load balancer retried requests that failed at %s. Their latency includes the failed "
         "try, so they are counted apart, as %s. Look at the balancer's error log.",
         places.data, RETRIED_BACKEND_GROUP);
    buffer_fini(&places);
}

static void find_missing_header(const struct evidence *evidence)
{
    const struct backend_summary *backends = &evidence->target->backends;
    const char *header = evidence->planned->backend_header;
    if (!header[0] || backends->unnamed_responses == 0)
        return;
    if (backends->unnamed_responses == backends->responses)
        FIND(evidence, "backend_header_missing",
             "No response had the header %s, so there are no results for each backend. Have the "
             "load balancer add it; in nginx: `add_header %s $upstream_addr always;`. "
             "Agents of 0.1.0 do not read it.",
             header, header);
    else
        FIND(evidence, "backend_header_missing",
             "%s of %s responses lacked the header %s, and count toward no backend. "
             "In nginx, errors get it only if its `add_header` ends in `always`. "
             "Agents of 0.1.0 do not read it.",
             label_count((double)backends->unnamed_responses).text,
             label_count((double)backends->responses).text, header);
}

static void find_too_many_backends(const struct evidence *evidence)
{
    int64_t over_limit = evidence->target->backends.requests_over_limit;
    if (over_limit == 0)
        return;
    if (evidence->target->groups[BY_BACKEND].count == 0)
        FIND(evidence, "too_many_backends",
             "Each of the first %d requests named another backend, so none is shown. "
             "Set backend_header to a header that names the replica, and not the request.",
             MAX_BACKENDS);
    else
        FIND(evidence, "too_many_backends",
             "Only the first %d backends are shown and compared; the %s requests of the rest are "
             "counted together, as %s. Set backend_header to a header with fewer values, "
             "such as the node's name.",
             MAX_BACKENDS, label_count((double)over_limit).text, OTHER_BACKEND_GROUP);
}

static void find_one_backend(const struct evidence *evidence)
{
    const struct backend_summary *backends = &evidence->target->backends;
    int64_t named = backends->responses - backends->unnamed_responses;
    if (evidence->planned->backend_header[0] && backends->only_name &&
        named >= RESPONSES_TO_EXPECT_TWO)
        FIND(evidence, "one_backend",
             "The header %s named only %s, in %s responses, so this run measures that one backend. "
             "If there are more, the balancer has taken them out as failed, or keeps each client "
             "on one.",
             evidence->planned->backend_header, backends->only_name,
             label_count((double)named).text);
}

void find_unclear_backends(const struct evidence *evidence)
{
    find_missing_header(evidence);
    find_too_many_backends(evidence);
    find_one_backend(evidence);
}

/* NULL if there is only one page. */
static const struct server_metrics_page *
page_with_fewest_readings(const struct server_metrics *metrics)
{
    const struct server_metrics_page *fewest = NULL;
    for (size_t i = 0; i < metrics->page_count; i++) {
        if (!fewest || metrics->pages[i].timeline_count < fewest->timeline_count)
            fewest = &metrics->pages[i];
    }
    return fewest;
}

static void find_gaps_in_metrics(const struct evidence *evidence)
{
    const struct server_metrics *metrics = &evidence->target->server_metrics;
    const struct server_metrics_page *page = page_with_fewest_readings(metrics);
    size_t total = metrics->timeline_count;
    size_t unknown = 0;
    for (size_t i = 0; i < total; i++)
        unknown += isnan(metrics->timeline[i].waiting) != 0;
    bool is_much =
        unknown >= LEAST_MISSED_READINGS && (double)unknown >= LEAST_MISSED_SHARE * (double)total;
    if (is_much && page && page->timeline_count < total)
        FIND(evidence, "metrics_missing",
             "%s gave only %zu of %zu readings, so the server's queue and cache use are known for "
             "only a part of the run. See whether that replica was down or overloaded.",
             page->url, page->timeline_count, total);
}

void find_silent_metrics_pages(const struct evidence *evidence)
{
    const struct server_metrics *metrics = &evidence->target->server_metrics;
    struct buffer urls = {0};
    size_t silent = 0;
    for (size_t i = 0; i < metrics->page_count; i++) {
        if (metrics->pages[i].gave_readings)
            continue;
        if (silent < MOST_NAMED)
            buffer_format(&urls, "%s%s", silent == 0 ? "" : ", ", metrics->pages[i].url);
        silent++;
    }
    append_remainder(&urls, silent);
    if (silent > 0)
        FIND(evidence, "metrics_missing",
             "%zu of the %zu metrics pages gave no reading, so the server's queue and cache use "
             "are only those of the rest: nothing came from %s. Check that the coordinator can "
             "reach each, and that it is the Prometheus page of vLLM, SGLang, TGI or llama.cpp.",
             silent, metrics->page_count, urls.data);
    else
        find_gaps_in_metrics(evidence);
    buffer_fini(&urls);
}
