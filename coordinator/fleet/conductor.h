/* coordinator/fleet/conductor.h: drives one run through the hub, from shares to the last batch.
 *
 * It carries out what run_state.h decides, and keeps the journal. */
#pragma once

#include "coordinator/fleet/roster.h"
#include "coordinator/fleet/run_state.h"

struct conductor;

struct conductor_handlers {
    void (*on_note)(void *owner, const char *note);
    void (*on_records)(void *owner, const struct record_list *records);
    /* Comes once. Nothing more will be written about the run. */
    void (*on_end)(void *owner);
};

/* The spec and the roster must outlive it. */
struct conductor *conductor_new(uv_loop_t *loop, struct hub *hub, struct writer *writer,
                                const struct spec *spec, const struct roster *roster,
                                const struct conductor_handlers *handlers, void *owner);

/* After on_end, and not from inside it. Accepts NULL. */
void conductor_free(struct conductor *conductor);

/* Cancels the load and waits for its records; a second call stops waiting. */
void conductor_interrupt(struct conductor *conductor);

/* Its members are in the order of the roster's seats. */
const struct run_state *conductor_state(const struct conductor *conductor);

const char *conductor_run_key(const struct conductor *conductor);
