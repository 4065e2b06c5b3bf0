#include "coordinator/statistics/window.h"

#include <math.h>

#include "common/clock.h"
#include "common/plan/plan.h"

static const int64_t MOST_UNSENT = INT64_C(1) << 40;
static const int64_t LATEST_DUE_US = MAX_DURATION_NS / MICROSECOND_NS;

bool window_is_whole_run(struct window window)
{
    return window.from_us <= 0 && window.to_us == INT64_MAX;
}

void windows_insert(GArray **windows, guint index, struct window window)
{
    if (!*windows)
        *windows = g_array_new(false, false, sizeof window);
    g_array_insert_val(*windows, index, window);
}

void windows_append(GArray **windows, struct window window)
{
    windows_insert(windows, windows_count(*windows), window);
}

guint windows_ended_by(const GArray *windows, int64_t moment_us)
{
    guint low = 0;
    guint high = windows_count(windows);
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (windows_at(windows, middle)->to_us <= moment_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void append_remainder(GArray **kept, struct window rest, const GArray *removed)
{
    for (guint i = windows_ended_by(removed, rest.from_us); i < windows_count(removed); i++) {
        struct window hole = *windows_at(removed, i);
        if (hole.from_us >= rest.to_us)
            break;
        if (hole.from_us > rest.from_us)
            windows_append(kept, (struct window){rest.from_us, hole.from_us});
        rest.from_us = hole.to_us;
    }
    if (window_length_us(rest) > 0)
        windows_append(kept, rest);
}

void windows_subtract(GArray **windows, const GArray *removed)
{
    GArray *kept = NULL;
    for (guint i = 0; i < windows_count(*windows); i++)
        append_remainder(&kept, *windows_at(*windows, i), removed);
    g_clear_pointer(windows, g_array_unref);
    *windows = kept;
}

static int64_t clamped(int64_t value, int64_t most)
{
    return greatest(0, least(value, most));
}

struct unsent_span unsent_span_make(int64_t count, int64_t first_due_us, int64_t last_due_us)
{
    return (struct unsent_span){
        .count = clamped(count, MOST_UNSENT),
        .due.from_us = clamped(first_due_us, LATEST_DUE_US),
        .due.to_us = clamped(last_due_us, LATEST_DUE_US) + 1,
    };
}

static int64_t count_due_before(struct unsent_span unsent, int64_t moment_us)
{
    double per_us = (double)unsent.count / (double)(unsent.due.to_us - unsent.due.from_us);
    return llround(per_us * (double)(moment_us - unsent.due.from_us));
}

struct unsent_span unsent_within(struct unsent_span unsent, struct window window)
{
    struct window part = window_overlap(unsent.due, window);
    if (window_length_us(part) == 0)
        return (struct unsent_span){0};
    int64_t count = count_due_before(unsent, part.to_us) - count_due_before(unsent, part.from_us);
    return (struct unsent_span){count, part};
}
