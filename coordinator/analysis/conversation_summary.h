/* coordinator/analysis/conversation_summary.h: what is reported of one target's conversations, and
 * of its prefix cache. docs/cache.md defines each figure.
 *
 * Unknown numbers are NAN. Strings and lists belong to the summary's arena. A zeroed struct says
 * that the run has nothing of the kind. */
#pragma once

#include "coordinator/analysis/group_summary.h"

enum conversation_measure {
    CONVERSATION_DURATION, /* these two in seconds */
    CONVERSATION_WAITING,  /* with at least one request in flight */
    CONVERSATION_REQUESTS,
    CONVERSATION_INPUT_TOKENS,
    CONVERSATION_OUTPUT_TOKENS,
    CONVERSATION_MEASURE_COUNT,
};

/* The conversations of one region, or of all. */
struct conversation_group {
    const char *name;
    int64_t began; /* the next three add up to it */
    int64_t completed;
    int64_t failed;
    int64_t cut_off;
    int64_t completed_from_middle; /* their start was not measured, so `measures` leaves them out */
    int64_t requests_from_warmup;  /* measured ones of conversations that began in the warm-up */

    double mean_planned_requests; /* of all that began */
    bool favors_short;            /* those in `measures` are shorter than the rest */
    struct metric_summary measures[CONVERSATION_MEASURE_COUNT]; /* without intervals */
};

/* Over the successful requests for which it is known what a cache could have held. */
struct cache_use {
    const char *name;
    int64_t requests;
    int64_t input_tokens;
    double cacheable_share; /* of those tokens, from 0 to 1 */
    double cached_share;
};

/* Whether a cache could make so much difference that a prompt's length says little of its prefill.
 */
static inline bool cache_use_matters(const struct cache_use *use)
{
    const double least_share = 0.1;
    return use->cacheable_share >= least_share;
}

/* The successful requests that followed a like pause. */
struct idle_row {
    const char *name; /* "4m", or "1m to 2m" */
    double from_s;
    double to_s;
    int64_t requests;
    double mean_input_tokens;
    double cacheable_share;
    double cached_share;
    int64_t judged;   /* those in which a hit of the conversation can be told from a miss */
    double hit_share; /* of those; NAN unless the server reports cached tokens */
    struct metric_summary ttft;
};

struct hit_count {
    int64_t hits;
    int64_t judged;
};

/* Between which idle times the server forgets a conversation. */
struct cache_expiry {
    bool is_found;
    bool goes_by_ttft; /* the server reports no cached tokens */
    double kept_s;
    double forgotten_s;
    struct hit_count before; /* the hits up to kept_s */
    struct hit_count after;  /* and from forgotten_s on */
};

struct idle_summary {
    struct idle_row *rows; /* in order of idle time */
    size_t row_count;
    int64_t one_in; /* the rows of a very large run have one request at random out of this many */
    int64_t shared_tokens; /* the start that conversations have in common, which makes no hit */
    struct cache_expiry expiry;
};

struct overlong_request {
    const char *conversation_name; /* in the trace, or NULL */
    int64_t conversation;          /* each of these may be UNKNOWN */
    int64_t turn;
    int64_t input_tokens;
};

/* The requests that did not fit in the server's context. */
struct context_overflow {
    int64_t requests;
    int64_t cut_answers;   /* those of them that succeeded, and ran out of room in the answer */
    int64_t conversations; /* a request that belongs to no numbered one counts as one */
    struct overlong_request *shortest; /* the shortest few, of different conversations */
    size_t shortest_count;
};

struct conversation_summary {
    bool has_conversations;
    struct conversation_group all;
    struct conversation_group *regions;
    size_t region_count;

    struct cache_use cache_use;
    struct cache_use *cache_use_by_region;
    size_t cache_region_count;

    struct idle_summary idle;
    struct context_overflow overflow;
};
