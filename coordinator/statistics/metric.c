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

/* Where there is a first token, the lag shows in TTFT from due. */
static double end_to_end_from_due(const struct record *record)
{
    if (!record_has_whole_answer(record))
        return NAN;
    return (known(record->e2e_us) + known(record->lag_us)) / 1000;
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
    [METRIC_TTFT] = {.name = "ttft",
                     .key = "ttft_ms",
                     .title = "TTFT",
                     .unit = UNIT_MILLISECONDS,
                     .waits_for_start = true,
                     .scope = SCOPE_GENERATION,
                     .value = ttft,
                     .columns = {"ttft_us"}},
    [METRIC_TTFT_FROM_DUE] = {.name = "ttft_from_due",
                              .key = "ttft_from_due_ms",
                              .title = "TTFT from due",
                              .unit = UNIT_MILLISECONDS,
                              .scope = SCOPE_GENERATION,
                              .value = ttft_from_due,
                              .columns = {"ttft_us", "lag_us"}},
    [METRIC_TTFA] = {.name = "ttfa",
                     .key = "ttfa_ms",
                     .title = "First answer token",
                     .unit = UNIT_MILLISECONDS,
                     .waits_for_start = true,
                     .scope = SCOPE_GENERATION,
                     .value = ttfa,
                     .columns = {"ttfa_us"}},
    [METRIC_TPOT] = {.name = "tpot",
                     .key = "tpot_ms",
                     .title = "TPOT",
                     .unit = UNIT_MILLISECONDS,
                     .scope = SCOPE_GENERATION,
                     .value = tpot,
                     .columns = {"tpot_us"}},
    [METRIC_ITL] = {.name = "itl",
                    .key = "itl_ms",
                    .title = "ITL",
                    .unit = UNIT_MILLISECONDS,
                    .scope = SCOPE_GENERATION,
                    .columns = {"gaps", "itl_max_us", "ttft_us", "e2e_us"}},
    [METRIC_E2E] = {.name = "e2e",
                    .key = "e2e_ms",
                    .title = "E2E",
                    .unit = UNIT_MILLISECONDS,
                    .waits_for_start = true,
                    .value = end_to_end,
                    .columns = {"e2e_us"}},
    [METRIC_E2E_FROM_DUE] = {.name = "e2e_from_due",
                             .key = "e2e_from_due_ms",
                             .title = "E2E from due",
                             .unit = UNIT_MILLISECONDS,
                             .scope = SCOPE_DOCUMENTS,
                             .value = end_to_end_from_due,
                             .columns = {"ttft_us", "e2e_us", "lag_us"}},
    [METRIC_TOKENS_PER_S] = {.name = "tokens_per_s",
                             .key = "tokens_per_s",
                             .title = "Tokens/s per user",
                             .unit = UNIT_PER_SECOND,
                             .scope = SCOPE_GENERATION,
                             .value = tokens_per_second,
                             .columns = {"tpot_us"}},
    [METRIC_LAG] = {.name = "lag",
                    .key = "lag_ms",
                    .title = "Lag",
                    .unit = UNIT_MILLISECONDS,
                    .value = lag,
                    .columns = {"lag_us"}},
    [METRIC_INPUT_TOKENS] = {.name = "input_tokens",
                             .key = "input_tokens",
                             .title = "Input tokens",
                             .unit = UNIT_TOKENS,
                             .value = input_tokens,
                             .columns = {"input_tokens"}},
    [METRIC_OUTPUT_TOKENS] = {.name = "output_tokens",
                              .key = "output_tokens",
                              .title = "Output tokens",
                              .unit = UNIT_TOKENS,
                              .scope = SCOPE_GENERATION,
                              .value = output_tokens,
                              .columns = {"output_tokens"}},
};

const struct metric *metric_named(const char *name)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (text_equals(METRICS[i].name, name) || text_equals(METRICS[i].key, name))
            return &METRICS[i];
    }
    return NULL;
}

bool metric_applies(const struct metric *metric, bool sends_documents)
{
    return metric->scope != (sends_documents ? SCOPE_GENERATION : SCOPE_DOCUMENTS);
}

enum metric_id metric_of_wait(bool sends_documents, bool is_from_due)
{
    if (sends_documents)
        return is_from_due ? METRIC_E2E_FROM_DUE : METRIC_E2E;
    return is_from_due ? METRIC_TTFT_FROM_DUE : METRIC_TTFT;
}
