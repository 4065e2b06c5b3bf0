/* agent/load/events.h: the events that an agent reports about a run, beside its records.
 * docs/protocol.md lists them. Times count from the run's start. The caller owns each result. */
#pragma once

#include "agent/load/unsent.h"
#include "common/reason.h"
#include "common/wire/agent_state.h"

/* Why an agent's part of a run ends. */
struct end_cause {
    enum agent_state state;
    struct reason detail;

    /* Set only if the preflight failed. */
    const char *preflight_target;    /* borrowed from the plan */
    enum limit_kind preflight_limit; /* the limit that left no room for it, if any */
};

struct end_cause end_cause_of(enum agent_state state, const char *detail);

json_t *event_unsent(const char *target, size_t stage, const struct unsent *unsent);
json_t *event_held_back(const char *limit, int64_t at_ns);
json_t *event_limit(const char *detail);
json_t *event_captures_dropped(int64_t count);
json_t *event_took_over(int64_t at_ns);

/* For preflights that end after the start. It takes over `readiness`. */
json_t *event_ready(json_t *readiness);

/* The last event of an agent's part of a run. */
json_t *event_ended(const struct end_cause *cause, int64_t at_ns);
