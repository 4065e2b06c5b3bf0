/* agent/http/resolver.h: looks up one host without blocking the loop, and caches the answer.
 *
 * libcurl's own resolver blocks the loop when a transfer ends during a lookup, so libcurl is given
 * the addresses instead. */
#pragma once

#include <uv.h>

struct resolver;

/* A lookup ended; `failure` is NULL if it found addresses. */
typedef void resolver_handler(void *owner, const char *failure);

struct resolver *resolver_new(uv_loop_t *loop, const char *host, const char *port,
                              resolver_handler *handler, void *owner);

/* Starts a lookup, unless one is under way. */
void resolver_look_up(struct resolver *resolver);

/* The last addresses found, as an entry for CURLOPT_RESOLVE, or NULL. After a minute this also
 * starts a lookup, and gives the old addresses until that ends. */
const char *resolver_entry(struct resolver *resolver);

void resolver_free(struct resolver *resolver); /* accepts NULL */
