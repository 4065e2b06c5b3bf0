/* agent/load/target_runner.h: the load on one target. It starts the requests that its pacer has
 * due, and completes the record of each one that ends. It runs on the engine's thread. */
#pragma once

#include "agent/llm/client.h"
#include "agent/load/assignment.h"
#include "agent/load/budget.h"
#include "agent/load/cacheable.h"
#include "agent/load/lookahead.h"
#include "agent/load/unsent.h"
#include "common/event_loop.h"

/* What the runners of one run share. */
struct target_runner_context {
    const struct assignment *assignment;
    struct budget budget;
    int64_t origin_ns; /* the run's start on our monotonic clock */

    /* Takes over the record's contents, and the capture, which is NULL unless the plan has
     * `capture`. It must not call the runner. */
    void (*on_record)(void *owner, const struct record *record, struct capture *capture);
    loop_handler *on_progress; /* a request may be able to start sooner than was said */
    void *owner;
    struct between_reads_hook between_reads;
};

enum runner_phase {
    RUNNER_PREPARING,
    RUNNER_READY, /* its preflight has passed, and the load has yet to begin */
    RUNNER_SENDING,

    /* In a scheduled run, it has failed and the others go on. */
    RUNNER_RETRYING, /* in a timed run: it sends once a preflight passes */
    RUNNER_GIVEN_UP, /* in a probe: it starts no more requests */
};

struct preflight_failure {
    struct error cause;
    struct error message; /* the cause without its status, which a record has in other fields */
    enum request_status status;     /* of the request that failed */
    int64_t http_status;            /* or UNKNOWN */
    enum limit_kind exceeded_limit; /* the limit that left no room for a request, if any */
};

struct target_runner {
    enum runner_phase phase;
    struct target_runner_context *context;
    size_t index;
    struct llm_client client;
    struct prompt_source source;
    struct pacer pacer;
    struct lookahead lookahead;
    struct cacheable cacheable;
    struct request *next;       /* taken from the pacer, and waiting for room in the budget */
    int64_t largest_overrun;    /* the most tokens by which an answer has passed its limit */
    struct error warning;       /* from the preflight; its text may be empty */
    int64_t opened_connections; /* by the preflight, for the load to use */

    bool has_failed_preflight;
    struct preflight_failure preflight_failure;
    bool last_request_succeeded;
    int64_t failed_ns; /* when it stopped sending, since the run's start */

    /* In a probe whose next slot is near, a request that is silent for this long times out. */
    int64_t longest_silence_ns;
    struct timer *silence_timer;
};

/* Call target_runner_fini whether or not it succeeds. */
bool target_runner_init(struct target_runner *runner, uv_loop_t *loop,
                        struct target_runner_context *context, size_t index, struct error *error);
void target_runner_fini(struct target_runner *runner);

/* Adds to its warning. `problem` completes "The preflight found that". */
void target_runner_warn(struct target_runner *runner, const char *problem);

/* The model, the word fit and any warning, as the preflight left them; or that it is "pending", or
 * has "failed". */
json_t *target_runner_describe(const struct target_runner *runner);

/* Has the first long requests built, and gives whether that is still going on; it may be asked
 * again. Without it they are begun with the load. The preflight must have passed, since another
 * thread now reads the model, the quirks and the fit. */
bool target_runner_build_ahead(struct target_runner *runner);

/* For a runner that is ready: lets its requests start. Gives how long after the run's start that
 * was, if it had to leave out what was due by then; else 0. */
int64_t target_runner_begin(struct target_runner *runner);

/* For a probe: times out silent requests from when the next slot is near. A target that hangs would
 * else keep the others from their slots for its whole timeout. */
void target_runner_watch_for_silence(struct target_runner *runner);

/* Leaves the runner retrying or given up, and makes the record that stands for the failure. */
struct record target_runner_record_failed_preflight(struct target_runner *runner);

/* For a runner that was retrying: lets its requests start from now on, and counts the earlier. */
void target_runner_recover(struct target_runner *runner, struct unsent *by_stage);

/* Some servers count reasoning outside the limit, or ignore the limit. Later requests then reserve
 * as much more as this answer took. */
void target_runner_note_output(struct target_runner *runner, int64_t limit,
                               const struct record *record);

struct reservation target_runner_reservation(const struct target_runner *runner,
                                             int64_t input_tokens, int64_t output_limit);

/* When to call target_runner_take_next, as pacer_next_ns says; but later while a request that is
 * due is still being built, and `on_progress` is then called when it has been. It may be sooner, to
 * have a request built. */
int64_t target_runner_next_ns(struct target_runner *runner, int64_t now_ns);

/* Makes runner->next from a request that the pacer has due, if there is one. */
void target_runner_take_next(struct target_runner *runner, int64_t now_ns);

/* Starts runner->next. LIMIT_NONE if it did; else the limit that it would exceed. */
enum limit_kind target_runner_start_next(struct target_runner *runner);

/* Whether the run's time ran out while runner->next waited. */
bool target_runner_next_is_too_late(const struct target_runner *runner, int64_t now_ns);

/* Forgets runner->next, if there is one; it will not count as unsent. */
void target_runner_drop_next(struct target_runner *runner);

/* As pacer_count_unsent, but it also counts runner->next. */
void target_runner_count_unsent(struct target_runner *runner, int64_t until_ns,
                                struct unsent *by_stage);

/* For a runner that is retrying or given up: the rest of its share. */
void target_runner_count_remaining(struct target_runner *runner, struct unsent *by_stage);
