#include "coordinator/serve/auth.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/buffer.h"
#include "common/url_origin.h"

static bool is_loopback(const char *host)
{
    struct error ignored;
    struct buffer url = {0};
    struct url_origin origin;
    buffer_format(&url, "http://%s", host);
    bool is_local = !strpbrk(host, "@/?#") && url_origin_parse(&origin, url.data, &ignored) &&
                    url_origin_is_local(&origin);
    buffer_fini(&url);
    return is_local;
}

static bool is_same_origin(const char *origin, const char *host)
{
    const char *authority = strstr(origin, "://");
    return host && authority && strcasecmp(authority + strlen("://"), host) == 0;
}

/* Compares digests, so that the time it takes reveals nothing about the token. */
static bool holds_token(const char *authorization, const char *token)
{
    static const char scheme[] = "Bearer ";
    unsigned char wanted[SHA256_DIGEST_LENGTH];
    unsigned char given[SHA256_DIGEST_LENGTH];
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    struct span offered = span_trimmed(span_of(authorization + strlen(scheme)));
    SHA256((const unsigned char *)token, strlen(token), wanted);
    SHA256((const unsigned char *)offered.data, offered.length, given);
    return CRYPTO_memcmp(wanted, given, sizeof wanted) == 0;
}

enum http_status auth_check(struct auth_headers headers, const char *token, bool needs_token,
                            struct error *error)
{
    if (headers.origin && !is_same_origin(headers.origin, headers.host)) {
        error_set(error, "a page from another origin may not use this API");
        return HTTP_FORBIDDEN;
    }
    if (!token && headers.host && !is_loopback(headers.host)) {
        error_set(error, "without a token, serve answers only to localhost and loopback addresses");
        return HTTP_FORBIDDEN;
    }
    if (token && needs_token && !holds_token(headers.authorization, token)) {
        error_set(error, "serve wants its bearer token (TTFLEET_TOKEN), and %s",
                  headers.authorization ? "this is another" : "none was sent");
        return HTTP_UNAUTHORIZED;
    }
    return HTTP_OK;
}
