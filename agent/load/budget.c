#include "agent/load/budget.h"

#include <math.h>

#include "common/clock.h"

static const double NEARLY_SPENT = 0.8;

static double reserved_tokens(const struct reservation *reservation)
{
    return (double)(reservation->input_tokens + reservation->output_tokens);
}

/* Only the answer says whether the prompt was read from the cache or written to it. */
static double reserved_cost(const struct reservation *reservation)
{
    struct price dearest = *reservation->price;
    dearest.input = fmax(dearest.input, fmax(dearest.cached, dearest.cache_write));
    return price_cost(&dearest,
                      (struct priced_tokens){.input = (double)reservation->input_tokens,
                                             .output = (double)reservation->output_tokens});
}

enum limit_kind budget_reserve(struct budget *budget, const struct reservation *reservation)
{
    double tokens = budget->tokens + reserved_tokens(reservation);
    double cost = budget->cost + reserved_cost(reservation);
    if (budget->token_limit > 0 && tokens > budget->token_limit)
        return LIMIT_TOKENS;
    if (budget->cost_limit > 0 && cost > budget->cost_limit)
        return LIMIT_COST;
    budget->tokens = tokens;
    budget->cost = cost;
    budget->reservation_count++;
    return LIMIT_NONE;
}

void budget_settle(struct budget *budget, const struct reservation *reservation,
                   const struct record *record)
{
    bool has_input = record->input_tokens != UNKNOWN;
    struct priced_tokens used = {
        .input = (double)(has_input ? record->input_tokens : reservation->input_tokens),
        .cached = (double)greatest(0, record->cached_tokens),
        .cache_written = (double)greatest(0, record->cache_write_tokens),
        .output = (double)greatest(0, record->output_tokens),
    };
    double cost = price_cost(reservation->price, used);
    budget->tokens += used.input + used.output - reserved_tokens(reservation);
    budget->cost += cost - reserved_cost(reservation);
    budget->spent_tokens += used.input + used.output;
    budget->spent_cost += cost;
    budget->reservation_count--;
}

double budget_room_for_output(const struct budget *budget, const struct price *price)
{
    double room = budget->token_limit > 0 ? budget->token_limit - budget->tokens : INFINITY;
    double token_cost = price_cost(price, (struct priced_tokens){.output = 1});
    if (budget->cost_limit > 0 && token_cost > 0)
        room = fmin(room, (budget->cost_limit - budget->cost) / token_cost);
    return fmax(0, room);
}

bool budget_is_nearly_spent(const struct budget *budget)
{
    return (budget->token_limit > 0 && budget->spent_tokens > NEARLY_SPENT * budget->token_limit) ||
           (budget->cost_limit > 0 && budget->spent_cost > NEARLY_SPENT * budget->cost_limit);
}
