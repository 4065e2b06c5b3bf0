#include "agent/http/server_timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double LONGEST_MS = 1e9;

static void fill(int64_t *duration_us, const char *milliseconds)
{
    char *end = NULL;
    double amount = strtod(milliseconds, &end);
    if (*duration_us == UNKNOWN && end != milliseconds && amount >= 0 && amount < LONGEST_MS)
        *duration_us = llround(amount * 1000);
}

static bool starts_with(const char *name, const char *start)
{
    return strncasecmp(name, start, strlen(start)) == 0;
}

static int64_t *field_for(struct record *record, const char *name)
{
    if (starts_with(name, "queue"))
        return &record->server_queue_us;
    if (starts_with(name, "prompt_cache") || starts_with(name, "prompt-cache"))
        return NULL;
    if (starts_with(name, "prefill") || starts_with(name, "prompt"))
        return &record->server_prefill_us;
    return starts_with(name, "total") ? &record->server_processing_us : NULL;
}

/* The next ',' or ';' outside quotes, or the end of the text. */
static const char *next_separator(const char *text)
{
    bool in_quotes = false;
    for (; *text && (in_quotes || (*text != ',' && *text != ';')); text++) {
        if (*text == '"')
            in_quotes = !in_quotes;
        else if (in_quotes && *text == '\\' && text[1])
            text++;
    }
    return text;
}

/* Reads `name;parameter;parameter`, and gives its end. */
static const char *read_metric(struct record *record, const char *metric)
{
    static const char duration[] = "dur=";
    int64_t *field = field_for(record, metric);
    const char *rest = next_separator(metric);
    while (*rest == ';') {
        const char *parameter = rest + strspn(rest, "; \t");
        if (field && starts_with(parameter, duration))
            fill(field, parameter + strlen(duration));
        rest = next_separator(parameter);
    }
    return rest;
}

void server_timing_read(struct record *record, const char *server_timing, const char *processing_ms)
{
    fill(&record->server_processing_us, processing_ms);
    for (const char *rest = server_timing; *rest;)
        rest = read_metric(record, rest + strspn(rest, ", \t"));
}
