#include "coordinator/statistics/outages.h"
#include "coordinator/statistics/metric.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    CONVINCING_FAILURES = 3,
    STANDSTILL_IN_USUAL_WAITS = 10,
    OUTPUT_TOKEN_WORK = 100, /* making a token takes about as long as reading this many */
};

const char *const OUTAGE_COLUMNS[] = {
    "status",          "start_us",      "ttft_us",       "e2e_us",           "itl_max_us",
    "failed_after_us", "input_tokens",  "cached_tokens", "reasoning_tokens", "ttfa_us",
    "tpot_us",         "output_tokens", "finish_reason", "itl_max_at_us",    NULL};

struct long_wait {
    struct window time;
    double work; /* that the server had to do in it; see work_before_first_token */
};

void outage_log_fini(struct outage_log *log)
{
    g_clear_pointer(&log->served, g_array_unref);
    g_clear_pointer(&log->failures, g_array_unref);
    g_clear_pointer(&log->long_waits, g_array_unref);
}

static void add_served(struct outage_log *log, struct window span)
{
    guint first = windows_ended_by(log->served, span.from_us - SHORTEST_OUTAGE_US);
    guint end = first;
    while (end < windows_count(log->served) &&
           windows_at(log->served, end)->from_us < span.to_us + SHORTEST_OUTAGE_US)
        end++;
    if (end == first) {
        windows_insert(&log->served, first, span);
        return;
    }
    struct window *merged = windows_at(log->served, first);
    merged->from_us = least(merged->from_us, span.from_us);
    merged->to_us = greatest(windows_at(log->served, end - 1)->to_us, span.to_us);
    if (end > first + 1)
        g_array_remove_range(log->served, first + 1, end - first - 1);
}

void outage_log_add_pause(struct outage_log *log, struct window pause)
{
    add_served(log, pause);
}

struct window longest_gap_span(const struct record *record)
{
    int64_t gap_us = greatest(0, record->itl_max_us);
    if (record->itl_max_at_us != UNKNOWN) {
        int64_t from_us = record->start_us + record->itl_max_at_us;
        return (struct window){from_us, from_us + gap_us};
    }
    return (struct window){record->start_us + record->e2e_us - gap_us,
                           record->start_us + record->ttft_us + gap_us};
}

static void add_long_wait(struct outage_log *log, struct long_wait wait)
{
    if (!log->long_waits)
        log->long_waits = g_array_new(false, false, sizeof wait);
    g_array_append_val(log->long_waits, wait);
}

/* In input tokens. */
static double work_before_first_token(const struct record *record)
{
    int64_t uncached = greatest(0, record->input_tokens - greatest(0, record->cached_tokens));
    int64_t made = 0;
    if (record->tpot_us == UNKNOWN)
        made = record->output_tokens - 1;
    else if (record->ttfa_us == record->ttft_us)
        made = record->reasoning_tokens;
    return (double)uncached + OUTPUT_TOKEN_WORK * (double)greatest(0, made);
}

static void add_first_wait(struct outage_log *log, const struct record *record)
{
    struct long_wait wait = {
        .time = {record->start_us, record->start_us + record_wait_us(record)},
        .work = work_before_first_token(record),
    };
    log->work += wait.work;
    log->answered++;
    if (record_wait_us(record) >= SHORTEST_OUTAGE_US)
        add_long_wait(log, wait);
}

/* A server may be silent while the model reasons, or writes a tool call. */
static bool may_pause_by_design(const struct record *record)
{
    return record->reasoning_tokens > 0 || record->tpot_us == UNKNOWN ||
           strstr(record->finish_reason, "tool");
}

static void add_answer(struct outage_log *log, const struct record *record)
{
    struct window tokens = {record->start_us + record_wait_us(record),
                            record->start_us + record->e2e_us};
    struct window stall = longest_gap_span(record);
    add_first_wait(log, record);
    if (window_length_us(stall) < SHORTEST_OUTAGE_US || may_pause_by_design(record)) {
        add_served(log, tokens);
        return;
    }
    add_long_wait(log, (struct long_wait){.time = stall});
    add_served(log, (struct window){tokens.from_us, stall.from_us});
    add_served(log, (struct window){stall.to_us, tokens.to_us});
}

void outage_log_add(struct outage_log *log, const struct record *record)
{
    if (record_failed(record))
        windows_append(&log->failures, (struct window){record->start_us, record_end_us(record)});
    else if (record_wait_us(record) != UNKNOWN && record->e2e_us >= record_wait_us(record))
        add_answer(log, record);
}

/* Some requests, from the first one's start to the last one's end. */
struct request_span {
    int64_t count;
    struct window time;
};

/* The time before a served span, or after the last one. */
struct silence {
    struct window time;
    struct request_span failures;
    struct request_span waits;
};

static void request_span_add(struct request_span *span, struct window request)
{
    if (span->count++ == 0)
        span->time = request;
    span->time.from_us = least(span->time.from_us, request.from_us);
    span->time.to_us = greatest(span->time.to_us, request.to_us);
}

/* NULL if the server was answering at that moment. */
static struct silence *silence_at(struct silence *silences, const GArray *served, int64_t moment_us)
{
    struct silence *silence = &silences[windows_ended_by(served, moment_us)];
    return moment_us < silence->time.to_us ? silence : NULL;
}

/* The server may turn a request away just before it sends the last tokens of the others. */
static void place_failures(struct silence *silences, const struct outage_log *log,
                           const struct outage_settings *settings)
{
    for (guint i = 0; i < windows_count(log->failures); i++) {
        struct window failure = *windows_at(log->failures, i);
        const int64_t moments_us[] = {failure.to_us, failure.from_us,
                                      failure.to_us + settings->usual_e2e_us};
        struct silence *silence = NULL;
        for (size_t moment = 0; !silence && moment < ARRAY_LENGTH(moments_us); moment++)
            silence = silence_at(silences, log->served, moments_us[moment]);
        if (silence)
            request_span_add(&silence->failures, failure);
    }
}

/* A wait that a long prompt or unseen output explains is no sign of trouble. */
static void place_long_waits(struct silence *silences, const struct outage_log *log,
                             const struct outage_settings *settings)
{
    for (guint i = 0; log->long_waits && i < log->long_waits->len; i++) {
        struct long_wait wait = g_array_index(log->long_waits, struct long_wait, i);
        double usual_work = fmax(1, log->work / (double)log->answered);
        double usual_us = (double)settings->usual_ttft_us * fmax(1, wait.work / usual_work);
        int64_t length_us = window_length_us(wait.time);
        struct silence *silence =
            silence_at(silences, log->served, wait.time.from_us + length_us / 2);
        if (silence && (double)length_us >= STANDSTILL_IN_USUAL_WAITS * usual_us)
            request_span_add(&silence->waits, wait.time);
    }
}

/* One more than there are served spans. The caller frees the result. */
static struct silence *list_silences(const struct outage_log *log,
                                     const struct outage_settings *settings)
{
    guint count = windows_count(log->served);
    struct silence *silences = g_new0(struct silence, count + 1);
    for (guint i = 0; i <= count; i++) {
        silences[i].time.from_us = i > 0 ? windows_at(log->served, i - 1)->to_us : 0;
        silences[i].time.to_us = i < count ? windows_at(log->served, i)->from_us : INT64_MAX;
    }
    place_failures(silences, log, settings);
    place_long_waits(silences, log, settings);
    return silences;
}

/* From the first failure until the server answered again; empty if that proves no outage. */
static struct window span_of_failures(const struct silence *silence,
                                      const struct outage_settings *settings)
{
    const struct request_span *failures = &silence->failures;
    struct window span = {greatest(silence->time.from_us, failures->time.from_us),
                          silence->time.to_us};
    if (span.to_us == INT64_MAX) {
        bool users_slept = settings->lasted_to_the_end && !settings->open_loop;
        span.to_us = greatest(failures->time.to_us, users_slept ? settings->measured.to_us : 0);
    }
    /* Between sparse requests, one failure says nothing of the time around it. But the users of a
     * closed loop would have asked again, had the server let them. */
    int64_t unserved_us = window_length_us(span);
    if (failures->count < CONVINCING_FAILURES)
        unserved_us =
            settings->open_loop ? 0 : unserved_us - settings->think_us - settings->usual_ttft_us;
    return unserved_us >= SHORTEST_OUTAGE_US ? span : (struct window){0};
}

static struct window span_of_standstill(const struct silence *silence)
{
    struct window span = window_overlap(silence->time, silence->waits.time);
    return window_length_us(span) >= SHORTEST_OUTAGE_US ? span : (struct window){0};
}

static struct outage outage_in(const struct silence *silence,
                               const struct outage_settings *settings)
{
    struct outage outage = {.waiting = silence->waits.count};
    if (silence->failures.count > 0)
        outage.span = span_of_failures(silence, settings);
    if (window_length_us(outage.span) > 0)
        outage.failed = silence->failures.count;
    else if (silence->waits.count > 0)
        outage.span = span_of_standstill(silence);
    outage.span = window_overlap(outage.span, settings->measured);
    return outage;
}

GArray *outage_log_find(const struct outage_log *log, const struct outage_settings *settings)
{
    GArray *outages = g_array_new(false, false, sizeof(struct outage));
    struct silence *silences = list_silences(log, settings);
    for (guint i = 0; i <= windows_count(log->served); i++) {
        struct outage outage = outage_in(&silences[i], settings);
        if (window_length_us(outage.span) > 0)
            g_array_append_val(outages, outage);
    }
    g_free(silences);
    return outages;
}

bool outage_is_convincing(const struct outage *outage, int64_t judged_us)
{
    return outage->failed > 0 || outage->waiting > 1 ||
           window_length_us(outage->span) >= judged_us / 4;
}
