/* common/clock_filter.h: estimates how far a remote clock is ahead of ours, with an error bound.
 *
 * A sample is one message and its reply. Its round trip bounds the offset, however asymmetric the
 * path is. The bound then widens with the sample's age, since the clocks drift. No I/O; a zeroed
 * struct has no samples. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CLOCK_FILTER_SAMPLES = 64
};

struct clock_sample {
    int64_t sent_ns;            /* our clock */
    int64_t remote_received_ns; /* theirs */
    int64_t remote_replied_ns;  /* theirs */
    int64_t received_ns;        /* ours */
};

struct clock_estimate {
    int64_t at_ns;     /* when it holds, on our clock */
    int64_t offset_ns; /* their clock minus ours */
    int64_t error_ns;  /* the true offset is within this much */
};

struct clock_filter {
    struct clock_estimate recent[CLOCK_FILTER_SAMPLES];
    size_t sample_count;
    struct clock_estimate best_of_period[CLOCK_FILTER_SAMPLES];
    size_t period_count;
    int64_t period_end_ns;
    double drift; /* seconds that their clock gains in a second */
};

void clock_filter_add(struct clock_filter *filter, struct clock_sample sample);

/* error_ns is NEVER_NS before the first sample. */
struct clock_estimate clock_filter_estimate(const struct clock_filter *filter, int64_t now_ns);
