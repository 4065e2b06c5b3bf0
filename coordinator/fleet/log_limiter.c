#include "coordinator/fleet/log_limiter.h"

#include "common/clock.h"

enum {
    MOST_IN_A_PERIOD = 20
};

static const int64_t PERIOD_NS = 60 * SECOND_NS;

bool log_limiter_allows(struct log_limiter *log_limiter, const char *note, int64_t now_ns)
{
    if (!log_limiter->said || now_ns - log_limiter->since_ns > PERIOD_NS) {
        json_decref(log_limiter->said);
        *log_limiter = (struct log_limiter){.said = json_object(), .since_ns = now_ns};
    }
    if (json_object_get(log_limiter->said, note) ||
        json_object_size(log_limiter->said) >= MOST_IN_A_PERIOD)
        return false;
    json_object_set_new(log_limiter->said, note, json_true());
    return true;
}

void log_limiter_fini(struct log_limiter *log_limiter)
{
    json_decref(log_limiter->said);
}
