/* agent/load/pacer_late_start.h: moves a pacer on, for an agent that starts late or takes over
 * another's share. No I/O. */
#pragma once

#include "agent/load/pacer.h"
#include "common/plan/takeover.h"

/* For an agent that starts late: drops what was due before now, without counting it as unsent. */
void pacer_skip_to(struct pacer *pacer, int64_t now_ns);

/* For a run for a count that starts late: makes all that is left so much later that none of it was
 * due before now. Call it before the first pacer_take. */
void pacer_delay_to(struct pacer *pacer, int64_t now_ns);

/* Passes over all that the share's earlier owners may have sent to that target. Call it first. */
void pacer_take_over(struct pacer *pacer, const struct takeover *takeover, size_t target);

/* Where another agent would have to go on. */
struct sequence_position pacer_position(const struct pacer *pacer);
