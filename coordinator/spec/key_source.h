/* coordinator/spec/key_source.h: where a target's changing keys come from, and reading them.
 *
 * A source is a JSON object. Its "kind" is "file", "command", "aws", or "client" for keys that a
 * client of `serve` sends. Once it has been read it has "keys", as in common/plan/target_keys.h. A
 * source names things of this machine, so it is never stored or sent. */
#pragma once

#include "coordinator/spec/keys.h"

/* For one target of a spec; it reads nothing yet. `*source` is NULL if the target's key does not
 * change. A spec that came from a client gets a source only from the keys that came with it, and is
 * refused if it names a file or a command. */
bool key_source_describe(const struct section *target, json_t **source);

/* `keys` may be NULL, until the client sends some. */
json_t *key_source_for_client(const json_t *keys);
bool key_source_is_client(const json_t *source);

/* Reads the keys anew into the source, which a failure leaves alone. It blocks, on any thread. No
 * message holds a key. */
bool key_source_read(json_t *source, struct error *error);

/* How long to wait before the next reading, after one that worked or one that failed. */
int64_t key_source_pause_ns(const json_t *source, int64_t now_us);
int64_t key_source_retry_ns(const json_t *source);

/* For how long readings may fail before that counts, as while a file is being replaced. */
int64_t key_source_patience_ns(const json_t *source);

/* For a source that has been read. False of AWS credentials that are not temporary. */
bool key_source_may_change(const json_t *source);

/* Appends, as part of a sentence, where the keys come from and when they are read again. It names
 * no command, since its arguments may hold a secret. */
void key_source_explain(struct buffer *text, const json_t *source);

/* The spec key that it came from. */
const char *key_source_name(const json_t *source);
