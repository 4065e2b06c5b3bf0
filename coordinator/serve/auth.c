#include "coordinator/serve/auth.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/buffer.h"
#include "common/url_origin.h"

static bool is_loopback(const char *host, struct error *error)
{
    struct buffer url = {0};
    struct url_origin origin;
    buffer_format(&url, "http://%s", host);
    bool is_local = !strpbrk(host, "@/?#") && url_origin_parse(&origin, url.data, error) &&
                    url_origin_is_local(&origin);
    buffer_fini(&url);
    return is_local;
}

static bool is_same_origin(const char *origin, const char *host)
{
    const char *authority = strstr(origin, "://");
    return host && authority && strcasecmp(authority + strlen("://"), host) == 0;
}

/* By their digests, so that the time it takes tells nothing. */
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
                            struct exchange *exchange)
{
    if (headers.origin && !is_same_origin(headers.origin, headers.host))
        return DECLINE(exchange, HTTP_FORBIDDEN, "a page from another origin may not use this API");
    if (!token && headers.host && !is_loopback(headers.host, &exchange->error))
        return DECLINE(exchange, HTTP_FORBIDDEN,
                       "without a token, serve answers only to localhost and loopback addresses");
    if (token && needs_token && !holds_token(headers.authorization, token))
        return DECLINE(exchange, HTTP_UNAUTHORIZED,
                       "serve wants its bearer token (TTFLEET_TOKEN), and %s",
                       headers.authorization ? "this is another" : "none was sent");
    return HTTP_OK;
}
