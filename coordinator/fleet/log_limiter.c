#include "coordinator/fleet/log_limiter.h"

#include "common/clock.h"

enum {
    MAX_LINES_PER_PERIOD = 20
};

static const int64_t PERIOD_NS = 60 * SECOND_NS;

static void begin_period(struct log_limiter *limiter, int64_t now_ns)
{
    log_limiter_fini(limiter);
    limiter->logged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    limiter->period_start_ns = now_ns;
}

bool log_limiter_allows(struct log_limiter *limiter, const char *line, int64_t now_ns)
{
    if (!limiter->logged || now_ns - limiter->period_start_ns > PERIOD_NS)
        begin_period(limiter, now_ns);
    if (g_hash_table_contains(limiter->logged, line) ||
        g_hash_table_size(limiter->logged) >= MAX_LINES_PER_PERIOD)
        return false;
    g_hash_table_add(limiter->logged, g_strdup(line));
    return true;
}

void log_limiter_fini(struct log_limiter *limiter)
{
    if (limiter->logged)
        g_hash_table_destroy(limiter->logged);
}
