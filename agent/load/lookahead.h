/* agent/load/lookahead.h: has one target's requests built by the time that they are due.
 *
 * A short request is built on the loop when it is taken, which costs less than handing it to a
 * thread. A long one is built on a build queue: a first turn when its arrival is near, and a later
 * turn as soon as the answer before it has come; but a script's later request only when it is near.
 * What the memory bound leaves no room for is built there once it is due. Whatever the pacer skips
 * is dropped. Use it on the loop's thread. */
#pragma once

#include "agent/load/pacer.h"
#include "agent/load/request_draft.h"

enum {
    LONG_BODY_BYTES = 64 * 1024,
    LOOKAHEAD_BYTES_PER_RUN = 128 * 1024 * 1024,
};

struct lookahead {
    /* The owner sets these, and zeroes the rest. The build queue is taken over. */
    struct pacer *pacer;
    const struct prompt_source *source;
    const struct llm_client *client;
    struct build_queue *builds;
    int64_t most_bytes; /* in long requests that are built and not yet due */

    STAILQ_HEAD(, request_draft) coming; /* from the pacer's upcoming arrival on, with no gap */
    size_t count;
    struct request_draft *last;   /* of those, or NULL */
    bool last_lacks_room;         /* it is long, and not on the build queue */
    struct arrival_cursor cursor; /* at the last one's arrival */
    bool has_begun;
    bool has_met_long_opening;
};

/* Call it after pacer_fini, which frees the drafts that wait for a later turn. */
void lookahead_fini(struct lookahead *lookahead);

/* Begins to build the first requests. From now on the source and the client's model and quirks
 * must not change. A second call does nothing. */
void lookahead_begin(struct lookahead *lookahead);

/* Replaces what was taken. It does only a little at a time. */
void lookahead_refill(struct lookahead *lookahead);

/* Drafts a few of the scripts' requests that are near. Gives when to call it again, which is after
 * `now_ns`; call it also whenever a request has started or ended. */
int64_t lookahead_draft_near_requests(struct lookahead *lookahead, int64_t now_ns);

/* Takes the draft of a request that has ended, and frees it unless the next turn carries on from
 * its answer. Call it before pacer_end_request. */
void lookahead_pass_on(struct lookahead *lookahead, struct planned_request *ended,
                       const struct llm_result *result);

/* Whether the pacer's next request is due, and still being built. If so, the build queue's handler
 * will run. */
bool lookahead_is_behind(struct lookahead *lookahead, int64_t now_ns);

/* As pacer_take, and `planned` gets its draft, built. False also while it is behind. */
bool lookahead_take(struct lookahead *lookahead, int64_t now_ns, struct planned_request *planned);
