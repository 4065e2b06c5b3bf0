/* agent/load/budget.h: this agent's part of the token and cost limits.
 *
 * A request starts only if the most that it can spend still fits beside those in flight, so the
 * limits hold with no word from the coordinator. No I/O. */
#pragma once

#include "common/plan/plan.h"
#include "common/record.h"
#include "common/wire/agent_state.h"

struct budget {
    double token_limit; /* 0 for none */
    double cost_limit;
    double tokens; /* spent and reserved */
    double cost;
    double spent_tokens;
    double spent_cost;
};

struct reservation {
    const struct price *price;
    int64_t input_tokens;
    int64_t output_tokens;
};

/* LIMIT_NONE if it fits and is now reserved; else the limit that it would exceed. */
enum limit_kind budget_reserve(struct budget *budget, const struct reservation *reservation);

/* Whether so little is left that waiting for reservations to come back would gain little. */
bool budget_is_nearly_spent(const struct budget *budget);

/* Swaps the reservation for what was used. Where the server gave no count, the prompt counts in
 * full, also for a request that failed. */
void budget_settle(struct budget *budget, const struct reservation *reservation,
                   const struct record *record);
