/* coordinator/serve/session.h: the value of the cookie that a browser gets for a token. No I/O.
 *
 * It is its time of expiry, signed with the token. So it does not hold the token, nothing is stored
 * for it, it outlasts a restart of `serve`, and it ends when the token is replaced. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SESSION_LIFETIME_S = 30 * 24 * 3600
};

struct session {
    char text[96];
};

struct session session_begin(const char *token, int64_t now_s);

/* `text` may be anything, or NULL. */
bool session_is_valid(const char *text, const char *token, int64_t now_s);
