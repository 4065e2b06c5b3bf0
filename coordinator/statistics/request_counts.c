#include "coordinator/statistics/request_counts.h"

#include <math.h>

void request_counts_add(struct request_counts *counts, const struct record *record)
{
    counts->sent++;
    if (record_has_status(record, STATUS_OK))
        counts->ok++;
    else if (record_has_status(record, STATUS_CANCELLED))
        counts->cancelled++;
}

void request_counts_merge(struct request_counts *counts, const struct request_counts *other)
{
    counts->sent += other->sent;
    counts->ok += other->ok;
    counts->cancelled += other->cancelled;
    counts->unsent += other->unsent;
}

int64_t requests_failed(const struct request_counts *counts)
{
    return counts->sent - counts->ok - counts->cancelled;
}

int64_t requests_wanted(const struct request_counts *counts)
{
    return counts->sent - counts->cancelled + counts->unsent;
}

int64_t requests_missed(const struct request_counts *counts)
{
    return requests_wanted(counts) - counts->ok;
}

double requests_missed_percent(const struct request_counts *counts)
{
    int64_t wanted = requests_wanted(counts);
    return wanted == 0 ? NAN : 100 * (double)requests_missed(counts) / (double)wanted;
}
