/* agent/load/budget.h: this agent's part of the token and cost limits.
 *
 * A request starts only if the most that it can spend still fits beside what those in flight have
 * reserved, so the limits hold without asking the coordinator. No I/O. */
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
    int64_t reservation_count; /* that are not settled yet */
};

struct reservation {
    const struct price *price;
    int64_t input_tokens;
    int64_t output_tokens;
};

/* LIMIT_NONE if it fits and is now reserved; else the limit that it would exceed. */
enum limit_kind budget_reserve(struct budget *budget, const struct reservation *reservation);

/* How many more output tokens fit beside what is spent and reserved; infinite without limits. */
double budget_room_for_output(const struct budget *budget, const struct price *price);

/* Whether most of a limit is spent, so that waiting for requests in flight to return their unused
 * reservations is not worth it. */
bool budget_is_nearly_spent(const struct budget *budget);

/* Replaces the reservation with what was really used. If the server gave no input count, the whole
 * prompt is charged, even for a request that failed. */
void budget_settle(struct budget *budget, const struct reservation *reservation,
                   const struct record *record);
