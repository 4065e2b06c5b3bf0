/* common/plan/target_keys.h: what lets a target's requests in, where that changes during a run.
 *
 * A target's keys are a small JSON object: {"key": TEXT}, or {"aws": {NAME: TEXT, ...}}. Every text
 * in it is a secret. An agent keeps all that it was sent until the run ends, since a server may
 * echo an earlier one. One thread adds to a history, and any may read it, with no lock. No I/O. */
#pragma once

#include "common/plan/plan.h"

enum {
    MAX_KEY_BYTES = 16 * 1024
};

/* Whether the value has that form, and each text can go in a header. No message quotes a text. */
bool target_keys_check(const json_t *keys, struct error *error);

struct key_history *key_history_new(const struct target *target);
void key_history_free(struct key_history *history); /* accepts NULL */

/* Makes a copy of the keys current, unless they are already. */
void key_history_add(struct key_history *history, const json_t *keys);

/* Borrowed until the history is freed. */
struct current_keys {
    const char *key;   /* may be empty */
    const json_t *aws; /* credentials; NULL unless requests are signed */
};

/* These also take a target that has no history, and then go by its plan. */
struct current_keys target_current_keys(const struct target *target);
void target_mask_secrets(const struct target *target, struct buffer *text);

/* An array of every secret so far. Only for the thread that adds. */
const json_t *target_all_secrets(const struct target *target);
