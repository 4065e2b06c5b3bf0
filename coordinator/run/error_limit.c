#include "coordinator/run/error_limit.h"

enum {
    FEWEST_TO_JUDGE = 10,
    PERIODS = 5
};

void error_limit_add(struct error_limit *watch, bool failed, int64_t now_ns)
{
    if (watch->ended++ == 0)
        watch->period_start_ns = now_ns;
    watch->failed += failed;
}

static bool is_over_limit(const struct error_limit *watch)
{
    /* Nothing can be over 100%, so that limit means that all of them failed. */
    return (double)watch->failed > watch->limits->error_share * (double)watch->ended ||
           watch->failed == watch->ended;
}

bool error_limit_has_tripped(struct error_limit *watch, int64_t now_ns)
{
    const struct limits *limits = watch->limits;
    if (!limits->watches_errors || watch->ended == 0)
        return false;
    if (limits->errors_for_ns == 0)
        return watch->ended >= FEWEST_TO_JUDGE && is_over_limit(watch);
    if (now_ns - watch->period_start_ns < limits->errors_for_ns / PERIODS)
        return false;
    if (!watch->failing)
        watch->failing_since_ns = watch->period_start_ns;
    watch->failing = is_over_limit(watch);
    watch->ended = 0;
    watch->failed = 0;
    return watch->failing && now_ns - watch->failing_since_ns >= limits->errors_for_ns;
}
