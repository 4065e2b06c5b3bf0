/* coordinator/run/controller.h: drives one run through the hub, from shares to the last batch.
 *
 * It carries out what run_state.h decides, and keeps the journal. */
#pragma once

#include "coordinator/run/run_state.h"
#include "coordinator/store/run_writer.h"

/* What every run of a coordinator goes through. */
struct run_context {
    uv_loop_t *loop;
    struct hub *hub;
    struct writer *writer;
};

struct run_controller;

struct run_controller_handlers {
    void (*on_note)(void *owner, const char *note);
    void (*on_records)(void *owner, const struct record_list *records);
    /* Comes once. Nothing more will be written about the run. */
    void (*on_end)(void *owner);
};

/* The setup's spec and roster must outlive it. With `stored`, a run from runs_left_by_serve, it
 * takes that run up where it stands; else that is NULL. */
struct run_controller *run_controller_new(const struct run_context *context,
                                          const struct run_setup *setup,
                                          const struct stored_run *stored,
                                          const struct run_controller_handlers *handlers,
                                          void *owner);

/* After on_end or writer_free, and not from inside a handler. Accepts NULL. */
void run_controller_free(struct run_controller *controller);

/* Cancels the load, and waits for its records. */
void run_controller_stop(struct run_controller *controller, struct stop_reason reason);
void run_controller_stop_waiting(struct run_controller *controller);

/* Marks both runs, if they have an agent in common. */
void run_controller_note_sharing(struct run_controller *controller,
                                 const struct run_controller *other);

/* Its members are in the order of the roster's seats. */
const struct run_state *run_controller_state(const struct run_controller *controller);
