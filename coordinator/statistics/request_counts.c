#include "coordinator/statistics/request_counts.h"

#include <math.h>
#include <string.h>

static void add_checked(struct request_counts *counts, const struct record *record)
{
    counts->checked++;
    for (enum answer_check check = 0; check < CHECK_COUNT; check++)
        counts->checked_by_check[check] += strstr(record->checks, CHECK_NAMES[check]) != NULL;
    if (!record->check[0])
        return;
    counts->bad++;
    int check = text_index(CHECK_NAMES, record->check);
    if (check >= 0)
        counts->bad_by_check[check]++;
}

void request_counts_add(struct request_counts *counts, const struct record *record)
{
    counts->sent++;
    if (record_has_status(record, STATUS_OK))
        counts->ok++;
    else if (record_has_status(record, STATUS_CANCELLED))
        counts->cancelled++;
    if (record->checked == 1 && record_has_status(record, STATUS_OK))
        add_checked(counts, record);
}

void request_counts_merge(struct request_counts *counts, const struct request_counts *other)
{
    counts->sent += other->sent;
    counts->ok += other->ok;
    counts->cancelled += other->cancelled;
    counts->unsent += other->unsent;
    counts->checked += other->checked;
    counts->bad += other->bad;
    for (enum answer_check check = 0; check < CHECK_COUNT; check++) {
        counts->checked_by_check[check] += other->checked_by_check[check];
        counts->bad_by_check[check] += other->bad_by_check[check];
    }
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

double requests_bad_percent(const struct request_counts *counts)
{
    return counts->checked == 0 ? NAN : 100 * (double)counts->bad / (double)counts->checked;
}

int64_t requests_due_for_check(const struct request_counts *counts, size_t check)
{
    int64_t due = counts->checked;
    for (size_t earlier = 0; earlier < check; earlier++)
        due -= counts->bad_by_check[earlier];
    return due;
}
