/* coordinator/cli/http_flags.h: the flags that say where the API and the web app are served, and
 * to whom. */
#pragma once

#include "common/input/options.h"
#include "coordinator/serve/http_server.h"

/* Tokens and TLS. Each command lists --http itself, with its own default. */
extern const struct option_rule HTTP_ACCESS_FLAGS[];

/* The settings, and what they borrow. A zeroed struct may be finished. */
struct http_flags {
    struct http_server_settings settings;
    struct buffer certificate;
    struct buffer key;
};

/* Call the first and then the second, and http_flags_fini whether or not they succeed. */
bool http_flags_read_address(struct http_flags *flags, const struct options *options,
                             const char *default_address, struct error *error);

/* `token` counts if there is no --token-file, and may be NULL. Any address but this machine's own
 * is refused without one. */
bool http_flags_read_access(struct http_flags *flags, const struct options *options,
                            const char *token, struct error *error);

void http_flags_fini(struct http_flags *flags);
