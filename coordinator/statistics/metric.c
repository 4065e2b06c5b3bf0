#include "coordinator/statistics/metric.h"

#include <math.h>

static double known(int64_t value)
{
    return value == UNKNOWN ? NAN : (double)value;
}

static double ttft(const struct record *record)
{
    return known(record->ttft_us) / 1000;
}

static double ttft_from_due(const struct record *record)
{
    return (known(record->ttft_us) + known(record->lag_us)) / 1000;
}

static double ttfa(const struct record *record)
{
    return known(record->ttfa_us) / 1000;
}

static double tpot(const struct record *record)
{
    return known(record->tpot_us) / 1000;
}

static double end_to_end(const struct record *record)
{
    return known(record->e2e_us) / 1000;
}

static double tokens_per_second(const struct record *record)
{
    return record->tpot_us > 0 ? 1e6 / (double)record->tpot_us : NAN;
}

static double lag(const struct record *record)
{
    return known(record->lag_us) / 1000;
}

static double input_tokens(const struct record *record)
{
    return known(record->input_tokens);
}

static double output_tokens(const struct record *record)
{
    return known(record->output_tokens);
}

const struct metric METRICS[METRIC_COUNT] = {
    {"ttft", "ttft_ms", "TTFT", UNIT_MILLISECONDS, true, ttft},
    {"ttft_from_due", "ttft_from_due_ms", "TTFT from due", UNIT_MILLISECONDS, false, ttft_from_due},
    {"ttfa", "ttfa_ms", "First answer token", UNIT_MILLISECONDS, true, ttfa},
    {"tpot", "tpot_ms", "TPOT", UNIT_MILLISECONDS, false, tpot},
    {"itl", "itl_ms", "ITL", UNIT_MILLISECONDS, false, NULL},
    {"e2e", "e2e_ms", "End-to-end", UNIT_MILLISECONDS, true, end_to_end},
    {"tokens_per_s", "tokens_per_s", "Tokens/s per user", UNIT_PER_SECOND, false,
     tokens_per_second},
    {"lag", "lag_ms", "Lag", UNIT_MILLISECONDS, false, lag},
    {"input_tokens", "input_tokens", "Input tokens", UNIT_TOKENS, false, input_tokens},
    {"output_tokens", "output_tokens", "Output tokens", UNIT_TOKENS, false, output_tokens},
};

const struct metric *metric_named(const char *name)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (text_equals(METRICS[i].name, name) || text_equals(METRICS[i].key, name))
            return &METRICS[i];
    }
    return NULL;
}
