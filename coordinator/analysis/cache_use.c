#include "coordinator/analysis/cache_use.h"

#include <math.h>

static double count_or_nan(int64_t count)
{
    return count == UNKNOWN ? NAN : (double)count;
}

/* An agent counts cacheable tokens as it counts those that it asks for, and the server's tokenizer
 * may make more or fewer of both. */
struct prompt_tokens prompt_tokens_of(const struct record *record)
{
    double asked = count_or_nan(record->asked_input_tokens);
    double input = record->input_tokens == UNKNOWN ? asked : (double)record->input_tokens;
    double cacheable = count_or_nan(record->cacheable_tokens) * (asked > 0 ? input / asked : 1);
    return (struct prompt_tokens){
        .input = (float)input,
        .cacheable = (float)(cacheable > input ? input : cacheable),
        .cached = (float)count_or_nan(record->cached_tokens),
    };
}

void cache_totals_add(struct cache_totals *totals, struct prompt_tokens prompt)
{
    if (isnan(prompt.input) || isnan(prompt.cacheable))
        return;
    totals->requests++;
    totals->input_tokens += prompt.input;
    totals->cacheable_tokens += prompt.cacheable;
    if (isnan(prompt.cached))
        return;
    totals->cached_tokens += fminf(prompt.cached, prompt.input);
    totals->has_cached_counts = true;
}

double reported_share(double part, double whole)
{
    return whole > 0 ? round(part / whole * 1e6) / 1e6 : NAN;
}

struct cache_use cache_totals_summarize(const struct cache_totals *totals)
{
    return (struct cache_use){
        .requests = totals->requests,
        .input_tokens = llround(totals->input_tokens),
        .cacheable_share = reported_share(totals->cacheable_tokens, totals->input_tokens),
        .cached_share = totals->has_cached_counts
                            ? reported_share(totals->cached_tokens, totals->input_tokens)
                            : NAN,
    };
}
