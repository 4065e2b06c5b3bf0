#include "agent/http/server_timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void fill(int64_t *duration_us, const char *milliseconds)
{
    char *end = NULL;
    double amount = strtod(milliseconds, &end);
    if (duration_us && *duration_us == UNKNOWN && end != milliseconds && amount >= 0 &&
        amount < 1e9)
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
    if (starts_with(name, "prefill") || starts_with(name, "prompt"))
        return &record->server_prefill_us;
    return starts_with(name, "total") ? &record->server_processing_us : NULL;
}

void server_timing_read(struct record *record, const char *server_timing, const char *processing_ms)
{
    static const char duration[] = "dur=";
    fill(&record->server_processing_us, processing_ms);
    for (const char *metric = server_timing; *metric;) {
        metric += strspn(metric, ", \t");
        size_t length = strcspn(metric, ",");
        const char *found = memmem(metric, length, duration, strlen(duration));
        if (found)
            fill(field_for(record, metric), found + strlen(duration));
        metric += length;
    }
}
