/* coordinator/run/controller.h: drives one run, from sending each agent its share to storing the
 * last batch.
 *
 * run_state.h makes the decisions. The controller feeds it what the hub hears, sends its orders to
 * the agents, and writes what happens to the store. */
#pragma once

#include "coordinator/run/key_refresher.h"
#include "coordinator/run/request.h"
#include "coordinator/run/roster.h"
#include "coordinator/run/run_state.h"

/* What all runs of one coordinator share. */
struct run_context {
    uv_loop_t *loop;
    struct hub *hub;
    struct writer *writer;
};

struct run_setup {
    const char *key; /* the request's, unless the run is a step of a sweep */
    const struct run_request *request;
    struct roster *roster;            /* it grows with each takeover */
    const struct key_refresher *keys; /* NULL unless they change */
};

struct run_controller_handlers {
    void (*on_note)(void *owner, const char *note);
    void (*on_records)(void *owner, const struct record_list *records);
    /* Comes once, when the run's end has been written. */
    void (*on_end)(void *owner);
};

struct run_controller;

/* Stores the run and begins it or, if the request has a stored run, resumes that. All that
 * the setup points to must outlive the controller. */
struct run_controller *run_controller_new(const struct run_context *context,
                                          const struct run_setup *setup,
                                          const struct run_controller_handlers *handlers,
                                          void *owner);

/* Call it after on_end or writer_free, and not from inside a handler. Accepts NULL. */
void run_controller_free(struct run_controller *controller);

/* Cancels the load. The run ends once the agents have delivered their records. */
void run_controller_cancel(struct run_controller *controller, struct stop_reason reason);

/* Ends the run without waiting for any more records. */
void run_controller_end_now(struct run_controller *controller);

/* Call them when the keys have changed, and when they could not be read again. */
void run_controller_send_keys(struct run_controller *controller);
void run_controller_save_key_failure(struct run_controller *controller, const char *problem);

/* Marks both runs as shared, if they have an agent in common. */
void run_controller_mark_sharing(struct run_controller *controller,
                                 const struct run_controller *other);

/* Its participants are in the roster's order. */
const struct run_state *run_controller_state(const struct run_controller *controller);
