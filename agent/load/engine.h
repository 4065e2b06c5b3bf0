/* agent/load/engine.h: sends one run's load and times it, on a loop where nothing else runs.
 *
 * It runs the preflights, reports that it is ready, starts when ordered, and ends when the plan, a
 * limit, the lease or an order says so. Every request that starts gets a record, and the last event
 * is always "ended". In a scheduled run, a failed preflight gets a record too. It touches no disk
 * and no global.
 *
 * With several workers it still decides everything, and the dispatcher spreads only the sending and
 * reading over more loops. So the requests, caps and budgets are the same. */
#pragma once

#include "agent/load/assignment.h"
#include "agent/load/mailbox.h"

/* Runs to the end on the calling thread. */
void engine_run(const struct assignment *assignment, struct mailbox *mailbox);
