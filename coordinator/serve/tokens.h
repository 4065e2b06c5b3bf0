/* coordinator/serve/tokens.h: the bearer tokens of `serve`, which can be read again from their
 * files while it runs. Any thread may use them. No error holds a token. */
#pragma once

#include "coordinator/serve/auth.h"
#include "coordinator/serve/session.h"

/* Each may be NULL. They must outlive the tokens. */
struct token_sources {
    const char *path;
    const char *variable; /* the value of TTFLEET_TOKEN, which counts if there is no `path` */
    const char *read_only_path;
};

struct tokens;

/* NULL on failure. */
struct tokens *tokens_new(struct token_sources sources, struct error *error);
void tokens_free(struct tokens *tokens); /* accepts NULL */

/* On failure both tokens stay as they were. */
bool tokens_reload(struct tokens *tokens, struct error *error);

/* Whether clients need one. A reload never changes that. */
bool tokens_are_required(struct tokens *tokens);

/* As auth_check. */
struct auth_decision tokens_check(struct tokens *tokens, struct auth_headers headers,
                                  enum access needed, struct error *error);

/* A session for the token that the headers' `authorization` holds. Empty if it holds none. */
struct session tokens_begin_session(struct tokens *tokens, struct auth_headers headers);
