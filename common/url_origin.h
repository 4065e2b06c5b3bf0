/* common/url_origin.h: the host that a URL really names, as libcurl reads it, and whether an
 * address may be connected to at all. */
#pragma once

#include <sys/socket.h>

#include "common/error.h"

struct url_origin {
    char host[256]; /* an IPv6 address has no brackets */
    char port[8];
    bool is_https;
    bool is_literal; /* the host is an address */
};

/* Refuses any scheme but http and https, and a literal address that is forbidden. */
bool url_origin_parse(struct url_origin *origin, const char *url, struct error *error);

/* True for link-local addresses, where clouds serve an instance's credentials, in any IPv4 or IPv6
 * form. */
bool socket_address_is_forbidden(const struct sockaddr *address);

/* "localhost", or a loopback address. No name is resolved. */
bool url_origin_is_local(const struct url_origin *origin);
