#include "coordinator/serve/auth.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/buffer.h"
#include "common/text.h"
#include "common/url_origin.h"
#include "coordinator/serve/session.h"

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
    if (!authorization || !token || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    struct span offered = span_trimmed(span_of(authorization + strlen(scheme)));
    SHA256((const unsigned char *)token, strlen(token), wanted);
    SHA256((const unsigned char *)offered.data, offered.length, given);
    return CRYPTO_memcmp(wanted, given, sizeof wanted) == 0;
}

static bool proves_token(struct auth_headers headers, const char *token)
{
    return headers.authorization ? holds_token(headers.authorization, token)
                                 : session_is_valid(headers.session, token, headers.received_s);
}

static enum access access_of(struct auth_headers headers, struct auth_tokens tokens)
{
    if (!tokens.full || proves_token(headers, tokens.full))
        return ACCESS_FULL;
    if (tokens.read_only && proves_token(headers, tokens.read_only))
        return ACCESS_READ;
    return ACCESS_PUBLIC;
}

struct auth_decision auth_check(struct auth_headers headers, struct auth_tokens tokens,
                                enum access needed, struct error *error)
{
    if (needed == ACCESS_FULL && !headers.origin)
        headers.session = NULL;
    struct auth_decision decision = {HTTP_FORBIDDEN, access_of(headers, tokens)};
    if (headers.origin && !is_same_origin(headers.origin, headers.host)) {
        error_set(error,
                  "a page from another origin may not use this API; a proxy must pass on Host");
    } else if (!tokens.full && headers.host && !is_loopback(headers.host)) {
        error_set(error, "without a token, serve answers only to localhost and loopback addresses");
    } else if (decision.granted >= needed) {
        decision.status = HTTP_OK;
    } else if (decision.granted == ACCESS_READ) {
        error_set(error, "this token is read-only, so it cannot start, stop or change anything");
    } else {
        error_set(error, "serve wants its bearer token (TTFLEET_TOKEN), and %s",
                  headers.authorization ? "this is another" : "none was sent");
        decision.status = HTTP_UNAUTHORIZED;
    }
    return decision;
}

const char *auth_token_held(const char *authorization, struct auth_tokens tokens)
{
    if (holds_token(authorization, tokens.full))
        return tokens.full;
    return holds_token(authorization, tokens.read_only) ? tokens.read_only : NULL;
}

bool auth_origin_is_https(struct auth_headers headers)
{
    return headers.origin && text_starts_with(headers.origin, "https://");
}

bool auth_stayed_confidential(struct auth_headers headers)
{
    return auth_origin_is_https(headers) || (headers.host && is_loopback(headers.host));
}
