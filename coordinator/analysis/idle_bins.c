#include "coordinator/analysis/idle_bins.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    MOST_THINK_TIMES = 32,
    USUAL_LATENESS_US = 20 * 1000,
    LATE_START_US = 80 * 1000, /* think times that are closer than this share a bin */
};

/* The times are taken for a list if this share of the requests lies on its values. */
static const double LISTED_SHARE = 0.8;

/* Where the bins begin. They are closest where providers' lifetimes commonly end. */
static const double LADDER_S[] = {0.2,  0.5,  1,    2,    5,    10,   30,    60,
                                  120,  180,  240,  300,  360,  480,  600,   900,
                                  1200, 1800, 2700, 3600, 5400, 7200, 21600, 86400};

static int64_t precision_us(int64_t idle_us)
{
    static const struct {
        int64_t below_ms;
        int64_t precision_ms;
    } precisions[] = {{100, 10}, {1000, 50}, {10000, 100}};
    for (size_t i = 0; i < ARRAY_LENGTH(precisions); i++) {
        if (idle_us < 1000 * precisions[i].below_ms)
            return 1000 * precisions[i].precision_ms;
    }
    return SECOND_NS / MICROSECOND_NS;
}

int64_t idle_rounded_down_us(int64_t idle_us)
{
    return idle_us - idle_us % precision_us(idle_us);
}

int64_t idle_rounded_up_us(int64_t idle_us)
{
    int64_t down_us = idle_rounded_down_us(idle_us);
    return down_us == idle_us ? idle_us : down_us + precision_us(idle_us);
}

static int compare_idle_times(const void *left, const void *right)
{
    const struct idle_request *first = left;
    const struct idle_request *second = right;
    if (first->idle_us != second->idle_us)
        return first->idle_us < second->idle_us ? -1 : 1;
    return (first->draw > second->draw) - (first->draw < second->draw);
}

/* Neighbouring requests, whose idle times differ by no more than a late start explains. */
struct cluster {
    size_t end;
    bool is_think_time; /* it has many, and most of them lie at its start */
};

static struct cluster cluster_from(struct idle_requests requests, size_t first)
{
    int64_t first_us = requests.items[first].idle_us;
    size_t end = first + 1;
    while (end < requests.count && requests.items[end].idle_us - first_us < LATE_START_US)
        end++;
    size_t count = end - first;
    int64_t median_lateness_us = requests.items[first + (count - 1) / 2].idle_us - first_us;
    bool has_many = count >= 2 && 200 * count >= requests.count;
    return (struct cluster){end, has_many && median_lateness_us <= USUAL_LATENESS_US};
}

static bool follows_a_list(struct idle_requests requests)
{
    size_t think_times = 0;
    size_t listed = 0;
    for (size_t first = 0; first < requests.count;) {
        struct cluster cluster = cluster_from(requests, first);
        if (cluster.is_think_time) {
            think_times++;
            listed += cluster.end - first;
        }
        first = cluster.end;
    }
    return think_times <= MOST_THINK_TIMES &&
           (double)listed >= LISTED_SHARE * (double)requests.count;
}

/* Counts from 1. */
static int64_t step_of_ladder(int64_t idle_us)
{
    size_t passed = 0;
    while (passed < ARRAY_LENGTH(LADDER_S) && (double)idle_us / 1e6 >= LADDER_S[passed])
        passed++;
    return (int64_t)passed + 1;
}

/* The round time just before the cluster's first, if a late start explains the difference and the
 * order stays as it is. */
static int64_t think_time_us(struct idle_requests requests, size_t first)
{
    int64_t first_us = requests.items[first].idle_us;
    int64_t round_us = idle_rounded_down_us(first_us);
    bool keeps_order = first == 0 || round_us > requests.items[first - 1].idle_us;
    return keeps_order && first_us - round_us <= USUAL_LATENESS_US ? round_us : first_us;
}

size_t idle_bins_assign(struct idle_requests requests)
{
    if (requests.count == 0)
        return 0;
    qsort(requests.items, requests.count, sizeof *requests.items, compare_idle_times);
    bool is_list = follows_a_list(requests);
    int32_t bin = -1;
    int64_t last_key = 0;
    for (size_t i = 0; i < requests.count;) {
        struct cluster cluster = cluster_from(requests, i);
        bool is_listed = is_list && cluster.is_think_time;
        int64_t think_us = think_time_us(requests, i);
        for (; i < cluster.end; i++) {
            struct idle_request *request = &requests.items[i];
            int64_t key = is_listed ? -(int64_t)cluster.end : step_of_ladder(request->idle_us);
            bin += key != last_key;
            last_key = key;
            request->bin = bin;
            if (is_listed)
                request->idle_us = think_us;
        }
    }
    return (size_t)bin + 1;
}
