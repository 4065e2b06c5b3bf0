/* coordinator/run/key_refresher.h: keeps the changing keys of a spec's targets current.
 *
 * Each source is read on a thread of its own, so one that hangs holds up nothing. Targets with the
 * same source share its readings. A reading that fails leaves the last keys in use. */
#pragma once

#include <jansson.h>

#include "common/error.h"
#include "common/event_loop.h"

/* They are called from the loop, and must not free the refresher. */
struct key_refresher_handlers {
    loop_handler *on_change;
    /* Comes once for each run of failures. `problem` names the target and the cause. */
    void (*on_failure)(void *owner, const char *problem);
};

struct key_refresher;

/* `sources` has those of spec/key_source.h by target, and is copied. One that has no keys yet is
 * read at once. NULL if there are none; every function below accepts that. */
struct key_refresher *key_refresher_new(uv_loop_t *loop, const json_t *sources,
                                        const struct key_refresher_handlers *handlers, void *owner);
void key_refresher_free(struct key_refresher *refresher);

/* Whether every target has its keys. */
bool key_refresher_is_ready(const struct key_refresher *refresher);

/* The problem of a source that is failing now, or NULL. */
const char *key_refresher_problem(const struct key_refresher *refresher);

/* The keys so far, by target. The caller owns the result. */
json_t *key_refresher_keys(const struct key_refresher *refresher);

/* A random name, which changes when they do. Empty while there are none. */
const char *key_refresher_version(const struct key_refresher *refresher);

/* A server refused the keys of that target, or with NULL of some target. They are read again soon,
 * but a stream of refusals causes only one reading in 10 s. */
void key_refresher_hurry(struct key_refresher *refresher, const char *target);

/* Takes keys by target from a client of `serve`: all of them, or none. */
bool key_refresher_accept(struct key_refresher *refresher, const json_t *keys, struct error *error);
