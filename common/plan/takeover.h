/* common/plan/takeover.h: where an agent takes up a share that another agent has left.
 *
 * It goes with the share in a "prepare" message. Between them, its members make sure that the
 * successor sends no request that an earlier owner may have sent. A zeroed struct is that of a
 * share's first owner. */
#pragma once

#include "common/plan/plan.h"
#include "common/random.h"

/* An agent's next arrival in the fleet's sequence. */
struct sequence_position {
    bool warmup;
    int64_t conversation;
    bool may_skip_turns; /* of the conversations before it, which a successor cannot carry on */
};

/* One for each target. */
struct sequence_positions {
    struct sequence_position items[MAX_TARGETS];
    size_t count;
};

json_t *sequence_positions_to_json(const struct sequence_positions *positions);
struct sequence_positions sequence_positions_from_json(const json_t *array);

struct takeover {
    /* Stands for the agent's process in the keys of its batches, since one process may own the
     * share more than once. */
    char source[RANDOM_ID_BYTES];

    /* Nothing that was due before this, since the run's start, may be sent. It is 0 only if none of
     * the share is left out. */
    int64_t from_ns;

    /* For a timed closed loop, in which nobody knows how far the last owner came: the successor's
     * conversations are numbered from here on, and its measured time counts from there. */
    int64_t first_conversation;
    int64_t measuring_start_ns;

    /* If there are any, the successor sends all that follows them, however late. */
    struct sequence_positions positions;
};

static inline bool takeover_is_set(const struct takeover *takeover)
{
    return takeover->source[0] != '\0';
}

json_t *takeover_to_json(const struct takeover *takeover);
struct takeover takeover_from_json(const json_t *fields); /* accepts NULL */
