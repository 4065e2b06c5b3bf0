/* coordinator/statistics/window.h: spans of time, and how many of a run's unsent requests were due
 * inside one. Adjoining windows divide those requests with none lost or counted twice. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/clock.h"

/* In microseconds, since the run's start unless its user says otherwise. `to_us` is excluded. */
struct window {
    int64_t from_us;
    int64_t to_us;
};

#define WHOLE_RUN ((struct window){0, INT64_MAX})

bool window_is_whole_run(struct window window);

/* 0 for a window that ends before it begins. */
static inline int64_t window_length_us(struct window window)
{
    return greatest(0, window.to_us - window.from_us);
}

static inline double window_length_s(struct window window)
{
    return (double)window_length_us(window) / 1e6;
}

static inline bool window_contains(struct window window, int64_t moment_us)
{
    return moment_us >= window.from_us && moment_us < window.to_us;
}

/* The time that lies in both; its length may be 0. */
static inline struct window window_overlap(struct window one, struct window other)
{
    return (struct window){greatest(one.from_us, other.from_us), least(one.to_us, other.to_us)};
}

/* In these, an array of struct window is NULL while it is empty. */
static inline guint windows_count(const GArray *windows)
{
    return windows ? windows->len : 0;
}

static inline struct window *windows_at(const GArray *windows, guint index)
{
    return &g_array_index(windows, struct window, index);
}

void windows_insert(GArray **windows, guint index, struct window window);
void windows_append(GArray **windows, struct window window);

/* For windows in order that do not overlap: how many have ended by that moment. */
guint windows_ended_by(const GArray *windows, int64_t moment_us);

/* Takes the time of `removed`, which are in order and do not overlap, out of each window. */
void windows_subtract(GArray **windows, const GArray *removed);

/* Requests that were never sent, taken as spread evenly over when they were due. */
struct unsent_span {
    int64_t count;
    struct window due;
};

/* From the numbers that an agent reported, which are clamped to what a run can have. */
struct unsent_span unsent_span_make(int64_t count, int64_t first_due_us, int64_t last_due_us);

struct unsent_span unsent_within(struct unsent_span unsent, struct window window);
