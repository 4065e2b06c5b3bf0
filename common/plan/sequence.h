/* common/plan/sequence.h: the one sequence of arrivals that the whole fleet shares.
 *
 * It depends on the plan alone, so every agent computes the same sequence and keeps its own part.
 * An arrival opens a conversation, which is one request unless the plan has turns or scripts. The
 * warm-up has a sequence of its own, so it never changes what is measured. No I/O. */
#pragma once

#include "common/plan/conversation_script.h"
#include "common/plan/packed_trace.h"
#include "common/plan/plan.h"

struct arrival {
    bool warmup;
    int64_t conversation;  /* from 0 */
    int64_t first_request; /* its turns take the indices from here on */
    int64_t turns;         /* it ends before the turn of this number */
    int64_t due_ns;        /* since the sequence began; 0 in a closed loop */
    struct trace_row row;  /* for a script, that of its first turn */

    /* These are zero unless the plan has scripts, whose requests are its turns. */
    struct conversation_script script;
    int64_t block_group; /* a block id means the same text to conversations of one group */

    /* A conversation that starts in the middle opens with this turn, which only primes the cache:
     * it is not measured, takes no index, and is not one of the plan's count of requests. */
    int64_t first_turn;
};

/* In the id of a request that only primes the cache, this stands before the last number. */
#define PRIMING_ID_MARK "p"

static inline bool arrival_primes_cache(const struct arrival *arrival, int64_t turn)
{
    return turn > 0 && turn == arrival->first_turn;
}

/* The first turn that does not only prime the cache. */
static inline int64_t arrival_first_counted_turn(const struct arrival *arrival)
{
    return arrival->first_turn + (arrival->first_turn > 0);
}

static inline int64_t arrival_request_count(const struct arrival *arrival)
{
    return arrival->turns - arrival_first_counted_turn(arrival);
}

/* No other request of the sequence has it. It is negative for one that primes the cache. */
int64_t arrival_request_index(const struct arrival *arrival, int64_t turn);

/* The lengths and blocks of a script's request. */
struct trace_row row_of_scripted_request(const struct scripted_request *request);

struct sequence {
    const struct plan *plan;
    const struct stage *stages;
    size_t stage_count;
    struct arrival next;

    size_t stage;
    int64_t stage_start_ns;
    double position; /* requests expected in this stage before the next arrival */
    struct span trace;
    int64_t passes;        /* through the scripts, that have begun */
    int64_t pass_start;    /* the conversation that began this one */
    int64_t scripts_left;  /* in this one */
    int64_t middles_left;  /* conversations that are yet to start in the middle */
    int64_t most_requests; /* of one conversation */

    /* Set when it runs out: how long it lasts. For a number of requests, that is until one more
     * would have been due. */
    int64_t end_ns;
};

void sequence_init(struct sequence *sequence, const struct plan *plan, bool warmup);

/* False when it has run out, which a timed closed loop never does. */
bool sequence_next(struct sequence *sequence, struct arrival *arrival);

/* Whether each agent primes the cache for all of its first conversations before it measures. With a
 * warm-up or with stages, each conversation goes on as soon as its own is primed. */
bool sequence_primes_first(const struct plan *plan);

/* When the measured stages begin, since the run's start. In a closed loop whose warm-up is a number
 * of requests it varies: each agent begins when it has sent its own. So it does after priming. */
#define MEASURING_START_VARIES INT64_C(-1)
int64_t sequence_measuring_start_ns(const struct plan *plan);

/* The stage that holds a time since the measured stages began; the last one after the end. */
size_t sequence_stage_at(const struct plan *plan, int64_t measured_ns);

#define NOT_IN_HISTORY INT64_C(-1)

/* What the user's file says about one turn of a conversation. The values live until
 * given_turn_fini, and each is NULL if the file has none, or the plan has no given prompts. */
struct given_turn {
    const json_t *system;
    json_t *fields;
    json_t *messages;       /* the turn's new ones */
    const json_t *expected; /* the texts that its answer must hold */
    int64_t output_tokens;  /* for a plan that takes the limit from its prompts or its trace */

    /* A number that the rows of one history have in common. It differs for each pass through the
     * file, and for each region that gets a copy of it. NOT_IN_HISTORY for any other prompt. */
    int64_t history;

    json_t *opening_prompt; /* the conversation's */
    json_t *turns_prompt;   /* the one that supplies the turn */
};

/* If the plan asks for more turns than a prompt has, the prompts that follow it supply them. */
void given_turn_init(struct given_turn *given, const struct plan *plan,
                     const struct arrival *arrival, int64_t turn);
void given_turn_fini(struct given_turn *given);
