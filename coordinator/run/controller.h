/* coordinator/run/controller.h: drives one run through the hub, from shares to the last batch.
 *
 * It carries out what run_state.h decides, and keeps the journal. */
#pragma once

#include "coordinator/run/state_machine.h"
#include "coordinator/store/run_writer.h"

/* What every run of a coordinator goes through. */
struct station {
    uv_loop_t *loop;
    struct hub *hub;
    struct writer *writer;
};

struct conductor;

struct conductor_handlers {
    void (*on_note)(void *owner, const char *note);
    void (*on_records)(void *owner, const struct record_list *records);
    /* Comes once. Nothing more will be written about the run. */
    void (*on_end)(void *owner);
};

/* The setup's spec and roster must outlive it. With `stored`, a run from runs_left_by_serve, it
 * takes that run up where it stands; else that is NULL. */
struct conductor *conductor_new(const struct station *station, const struct run_setup *setup,
                                const json_t *stored, const struct conductor_handlers *handlers,
                                void *owner);

/* After on_end or writer_free, and not from inside a handler. Accepts NULL. */
void conductor_free(struct conductor *conductor);

/* Cancels the load, and waits for its records. */
void conductor_stop(struct conductor *conductor, const char *reason);
void conductor_stop_waiting(struct conductor *conductor);

/* Marks both runs, if they have an agent in common. */
void conductor_note_sharing(struct conductor *conductor, const struct conductor *other);

/* Its members are in the order of the roster's seats. */
const struct run_state *conductor_state(const struct conductor *conductor);
