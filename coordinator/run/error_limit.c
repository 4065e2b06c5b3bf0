#include "coordinator/run/error_limit.h"

enum {
    MIN_REQUESTS = 10,
    PERIODS = 5, /* into which `errors_for` is divided; each must be over the limit */
};

void error_limit_add(struct error_limit *limit, bool failed, int64_t now_ns)
{
    if (limit->ended++ == 0)
        limit->period_start_ns = now_ns;
    limit->failed += failed;
}

static bool is_over_limit(const struct error_limit *limit)
{
    /* No share is over 100%, so a limit of 100% trips when every request has failed. */
    return (double)limit->failed > limit->limits->error_share * (double)limit->ended ||
           limit->failed == limit->ended;
}

bool error_limit_has_tripped(struct error_limit *limit, int64_t now_ns)
{
    const struct limits *limits = limit->limits;
    if (!limits->watches_errors || limit->ended == 0)
        return false;
    if (limits->errors_for_ns == 0)
        return limit->ended >= MIN_REQUESTS && is_over_limit(limit);
    if (now_ns - limit->period_start_ns < limits->errors_for_ns / PERIODS)
        return false;

    if (!limit->is_failing)
        limit->failing_since_ns = limit->period_start_ns;
    limit->is_failing = is_over_limit(limit);
    limit->ended = 0;
    limit->failed = 0;
    return limit->is_failing && now_ns - limit->failing_since_ns >= limits->errors_for_ns;
}
