/* agent/load/pacer_queues.h: what a pacer has yet to send, in the order of the due times: the
 * sequence's upcoming arrival, and the queued requests. Only for the pacer's own files. */
#pragma once

#include "agent/load/pacer.h"

/* Puts the cursor before the first arrival of the warm-up's sequence, or of the measured one. */
void pacer_begin_sequence(const struct pacer *pacer, struct arrival_cursor *cursor, bool warmup);

void pacer_fetch_upcoming(struct pacer *pacer);

/* Passes over what is left of the warm-up's arrivals. */
void pacer_leave_warmup(struct pacer *pacer);

void pacer_queue_request(struct pacer *pacer, struct planned_request planned);

/* Queues a user who has no conversation. */
void pacer_queue_user(struct pacer *pacer, int64_t user, int64_t due_ns);

/* These two leave out what is held during priming. The time is NEVER_NS if nothing is queued. */
int64_t pacer_first_queued_ns(const struct pacer *pacer);
struct request_queue *pacer_first_queue(struct pacer *pacer);

/* Whether an open loop's upcoming arrival is due before all that is queued. */
bool pacer_arrival_is_next(const struct pacer *pacer);

int64_t pacer_earliest_due_ns(const struct pacer *pacer);
