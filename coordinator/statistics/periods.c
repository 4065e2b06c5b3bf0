#include "coordinator/statistics/periods.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    SHORTEST_PERIOD_US = 15625, /* a second, after six doublings */
    OPEN_PERIODS = 4,
};

void period_merge(struct period *period, struct period *other)
{
    for (size_t i = 0; i < PERIOD_SUM_COUNT; i++)
        period->sums[i] += other->sums[i];
    samples_add_all(&period->wait, &other->wait);
    samples_add_all(&period->wait_from_due, &other->wait_from_due);
}

void period_fini(struct period *period)
{
    samples_fini(&period->wait);
    samples_fini(&period->wait_from_due);
    *period = (struct period){0};
}

int64_t periods_length_us(const struct periods *periods)
{
    return (int64_t)SHORTEST_PERIOD_US << periods->doublings;
}

static void double_length(struct periods *periods)
{
    for (size_t i = 0; i < periods->count; i += 2) {
        if (i + 1 < periods->count) {
            period_merge(&periods->items[i], &periods->items[i + 1]);
            period_fini(&periods->items[i + 1]);
        }
        periods->items[i / 2] = periods->items[i];
    }
    periods->count = (periods->count + 1) / 2;
    periods->doublings++;
}

static int64_t index_at(const struct periods *periods, int64_t moment_us)
{
    if (moment_us < periods->origin_us)
        return 0;
    return ((moment_us - periods->origin_us) >> periods->doublings) / SHORTEST_PERIOD_US;
}

/* Requests come in roughly in order of time, so a period is mostly whole when later ones begin. */
static void compact(struct period *period)
{
    multiset_compact(&period->wait.packed);
    multiset_compact(&period->wait_from_due.packed);
}

static void extend_to(struct periods *periods, int64_t moment_us)
{
    while (index_at(periods, moment_us) >= MOST_PERIODS)
        double_length(periods);
    size_t index = (size_t)index_at(periods, moment_us);
    periods->items =
        memory_grow(periods->items, &periods->capacity, index + 1, sizeof *periods->items);
    while (periods->count <= index) {
        if (periods->count >= OPEN_PERIODS)
            compact(&periods->items[periods->count - OPEN_PERIODS]);
        periods->items[periods->count++] = (struct period){0};
    }
}

struct period *periods_at(struct periods *periods, int64_t moment_us)
{
    if ((size_t)index_at(periods, moment_us) >= periods->count)
        extend_to(periods, moment_us);
    return &periods->items[index_at(periods, moment_us)];
}

void periods_spread(struct periods *periods, enum period_sum sum, struct window span, double amount)
{
    int64_t from_us = greatest(span.from_us, periods->origin_us);
    if (span.to_us <= from_us)
        return;
    double per_us = amount / (double)window_length_us(span);
    const struct period *last_period = periods_at(periods, span.to_us - 1);
    int64_t last = last_period - periods->items;
    int64_t length_us = periods_length_us(periods);
    for (int64_t i = index_at(periods, from_us); i <= last; i++) {
        int64_t begins_us = periods->origin_us + i * length_us;
        int64_t inside_us =
            least(length_us, span.to_us - begins_us) - greatest(0, from_us - begins_us);
        periods->items[i].sums[sum] += per_us * (double)inside_us;
    }
}

void periods_match(struct periods *periods, const struct periods *other)
{
    while (periods->doublings < other->doublings)
        double_length(periods);
}

void periods_fini(struct periods *periods)
{
    for (size_t i = 0; i < periods->count; i++)
        period_fini(&periods->items[i]);
    free(periods->items);
    *periods = (struct periods){0};
}
