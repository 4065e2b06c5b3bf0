/* agent/load/engine_state.h: what the engine's files share, and is private to them. engine.c runs
 * the loop, engine_readiness.c takes a run from its preflights to its start, and engine_pacing.c
 * starts the requests. */
#pragma once

#include "agent/load/capture_filter.h"
#include "agent/load/dispatcher.h"
#include "agent/load/loop_sampler.h"
#include "agent/load/mailbox.h"
#include "agent/load/preparation.h"
#include "agent/load/target_runner.h"

struct engine {
    uv_loop_t loop;
    uv_idle_t iteration;
    uv_idle_cb run_iteration;
    struct precise_timer *wake_timer;
    struct wakeup *wakeup;
    struct mailbox *mailbox;

    struct target_runner_context context;
    struct target_runner runners[MAX_TARGETS];
    struct capture_filter capture_filters[MAX_TARGETS];
    size_t runner_count;
    struct preparation *preparation;
    struct dispatcher *dispatcher;

    bool has_order_to_go;
    bool was_ready_in_time; /* some target was, before that order */
    bool running;
    int64_t started;
    int64_t in_flight;
    struct target_runner *starting; /* whose next request waits for the budget, or NULL */
    int64_t wake_ns; /* when wake_timer fires; NEVER_NS if an iteration is coming anyway */
    struct end_cause cause_at_the_end; /* if nothing stops it before */
    struct loop_sampler sampler;
    int64_t monitor_reported_ns; /* since the run's start */
    bool reported_holding_back;

    enum stop_mode stop;
    struct end_cause stop_cause;
    int64_t stopped_ns;                  /* since the run's start */
    struct sequence_positions positions; /* where it stopped */
};

/* An iteration runs after the loop has read every socket that was ready. */
void engine_schedule_iteration(void *argument);

/* Since the run's start; 0 before it. */
int64_t engine_time_ns(const struct engine *engine);

/* The first cause is kept, but a drain can still become a cancellation. */
void engine_stop(struct engine *engine, enum stop_mode mode, struct end_cause cause);

size_t engine_count_runners(const struct engine *engine, enum runner_phase phase);

void engine_post_start(struct engine *engine);

/* Frees `by_stage`. */
void engine_post_unsent(struct engine *engine, const struct target_runner *runner,
                        struct unsent *by_stage);
