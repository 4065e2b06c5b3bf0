/* coordinator/store/stored_run.h: a run and its agents, as the store holds them. No I/O.
 *
 * A run's state is worked out from its agents each time it is read, so a run whose missing results
 * arrive late becomes complete. Strings and JSON values live as long as the run. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/reason.h"
#include "common/text.h"
#include "common/wire/agent_state.h"
#include "coordinator/store/stop_reason.h"

/* The time of something that has not happened, or is not known. */
#define NO_TIME INT64_MIN

enum stored_run_state {
    RUN_WAITING,
    RUN_RUNNING,
    RUN_COMPLETE,
    RUN_INCOMPLETE,
    RUN_FAILED,
};

const char *stored_run_state_name(enum stored_run_state state);

/* RUN_INCOMPLETE for a name that this version does not know. */
enum stored_run_state stored_run_state_named(const char *name);

extern const char *const RUN_STATE_NAMES[]; /* by state; NULL-terminated */

bool stored_run_state_is_live(enum stored_run_state state);

/* How an agent's measuring loop kept up. */
struct loop_stats {
    bool is_known;
    double cpu; /* shares of a core */
    double peak_cpu;
    int64_t delay_p99_us;
    int64_t delay_max_us;
    int64_t strained_us;
    int64_t watched_us;
    int64_t workers; /* measuring loops */

    bool has_timing; /* it gave the four below, and they agree with each other */
    int64_t token_events;
    int64_t stamped_token_events;
    int64_t error_p99_us;
    int64_t error_max_us;
};

struct stored_agent {
    const char *source; /* of its batches: its process, unless it is a successor */
    const char *process;
    const char *name;
    const char *region;
    const char *serial; /* of its certificate; may be empty */
    enum agent_state state;
    const char *state_name;    /* for display: a later version may report a state of its own */
    const char *detail;        /* why it ended, for people; NULL until it has */
    const char *failed_target; /* whose preflight failed, if it said; else NULL */
    int64_t ended_us;          /* since the run's start, or NO_TIME */

    int64_t started; /* requests, the warm-up included */
    int64_t recorded;
    int64_t measured; /* records, less the warm-up */
    int64_t succeeded;
    int64_t batches;

    double clock_offset_ms; /* at the start; NAN if unknown */
    double clock_error_ms;
    struct loop_stats loop;
    const json_t *readiness; /* what its preflight found, for each target; may be NULL */

    /* The agents that had its share before and after it, or NULL. */
    const struct stored_agent *predecessor;
    const struct stored_agent *successor;
    bool is_seamless;     /* as a successor, it left nothing of the share out */
    int64_t took_over_us; /* when it began to send; NO_TIME unless it is a successor that did */
    int64_t inherited_start_us; /* of the measured time, if it came after a gap; else NO_TIME */

    /* For handing its share on after a restart. */
    const json_t *share;    /* may be NULL */
    const json_t *takeover; /* may be NULL */
    double most_tokens;     /* that it may have spent; NAN if unknown */
    double most_cost;
};

/* The TTFT of one target's successful requests, in all regions, as a list of runs shows it.
 * For embeddings and rerank it is the end-to-end time. */
struct target_ttft {
    char target[NAME_BYTES];
    int64_t count;
    double p50_ms; /* NAN with no such request */
    double p95_ms;
};

struct stored_run {
    json_t *row; /* owns the strings and JSON values */

    int64_t id;
    const char *key;
    const char *name;
    const char *parent;   /* the key of the sweep that it is a step of, or empty */
    const char *schedule; /* the name of the schedule that started it, or empty */
    json_t *spec;         /* as written, with secrets masked */
    json_t *plan;         /* the document that plan_init reads */
    json_t *resume_state; /* what `serve` needs to resume it; NULL for any other run */

    /* A sweep or a capacity search has steps, which are runs of their own. */
    const char *swept_parameter; /* NULL unless it has steps */
    bool finds_capacity;
    int64_t step_count; /* so far */
    double step_value;  /* of the parameter, in a step; else NAN */

    /* Unix times, or NO_TIME. */
    int64_t origin_us; /* that its records count from: its start, or else its creation */
    int64_t started_at_us;
    int64_t ended_at_us;

    enum stop_cause stop_cause;
    const char *stop_reason;         /* the same for people; NULL unless it was stopped */
    enum limit_kind preflight_limit; /* the limit that left no room even for the preflight */
    bool was_refused;                /* its spec could not be run on the agents that were there */
    int64_t *shared_with;            /* the ids of the runs that used its agents at the same time */
    size_t shared_count;

    struct stored_agent *agents; /* for a sweep, those of every step */
    size_t agent_count;

    /* Worked out from the above. */
    enum stored_run_state state;
    struct reason reason; /* why it is not complete, or empty */
    int64_t measured;
    int64_t succeeded;
    int64_t batches;
    const char *status;   /* of its verdict; NULL unless that was saved after its last batch came */
    GArray *ttfts;        /* of struct target_ttft; saved with the status, or else NULL */
    bool has_started;     /* it, or one of its steps, got past the preflight */
    bool went_to_its_end; /* every agent did and delivered its share, even if all requests failed */
};

/* From the rows that runs.c selects; it keeps a reference to them. `is_driven` says whether a
 * coordinator is driving the run. */
struct stored_run *stored_run_new(json_t *row, json_t *agent_rows, bool is_driven);
struct stored_run *stored_run_copy(const struct stored_run *run); /* shares the JSON values */
void stored_run_free(struct stored_run *run);                     /* accepts NULL */

static inline bool stored_run_has_steps(const struct stored_run *run)
{
    return run->swept_parameter != NULL;
}

/* Whether it was made a successor, and has not begun to send. */
bool stored_agent_has_not_taken_over(const struct stored_agent *agent);

/* Whether a successor went on, or is about to, exactly where it stopped. */
bool stored_agent_handed_on_whole(const struct stored_agent *agent);

/* The time after it in which nobody sent its share, until a successor did. Empty if none did. */
struct share_gap {
    int64_t from_us;
    int64_t to_us;
    const struct stored_agent *ended_by;
};
struct share_gap stored_agent_gap(const struct stored_agent *agent);

/* Requests that it is known to have started, and whose records will not come. */
int64_t stored_agent_missing_records(const struct stored_agent *agent);

/* The model that the target's server named to an agent of that region, or else to any. Empty if no
 * preflight got that far. */
const char *stored_run_discovered_model(const struct stored_run *run, size_t target,
                                        const char *region);

/* How many connections to the target the agents' preflights opened for the run to use. */
int64_t stored_run_preflight_connections(const struct stored_run *run, size_t target);
