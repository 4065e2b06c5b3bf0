/* coordinator/cli/key_forwarding.h: reads a run's changing keys on this machine, and sends them to
 * the `serve` that has the run, which reads no file and runs no command for a client. */
#pragma once

#include "common/reason.h"
#include "coordinator/api/client.h"
#include "coordinator/cli/live_view.h"
#include "coordinator/run/key_refresher.h"
#include "coordinator/spec/document.h"

/* Takes the keys' files and commands out of the document, and reads each once. Gives their sources
 * by target, which may be none; NULL on failure. The caller owns the result. */
json_t *key_forwarding_read_sources(struct document *document, struct error *error);

/* Adds their keys to a submission. */
void key_forwarding_add_keys(json_t *submission, const json_t *sources);

/* For a run that nobody will follow: says so, if one of the keys may expire. */
void key_forwarding_warn_of_detaching(const json_t *sources);

/* For a schedule, which is stored: refuses changing keys and a client certificate. */
bool key_forwarding_check_schedule(struct document *document, struct error *error);

/* The caller sets the first three members, and all must outlive it. */
struct key_forwarder {
    struct client *client;
    const char *run_key;
    struct live_view *view;

    struct key_refresher *refresher;
    bool has_unsent_keys;
    struct reason unsent_problem;
    bool has_noted_refusal;
    int64_t refused_requests;
};

void key_forwarder_start(struct key_forwarder *forwarder, uv_loop_t *loop, const json_t *sources);
void key_forwarder_fini(struct key_forwarder *forwarder);

/* Call it with each progress that `serve` reports. It sends any keys that `serve` lacks. */
void key_forwarder_follow(struct key_forwarder *forwarder, const json_t *progress);
