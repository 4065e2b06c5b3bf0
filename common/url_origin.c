#include "common/url_origin.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "common/address.h"
#include "common/memory.h"
#include "common/text.h"

static bool is_link_local(const unsigned char ipv4[4])
{
    return ipv4[0] == 169 && ipv4[1] == 254;
}

bool socket_address_is_forbidden(const struct sockaddr *address)
{
    static const unsigned char nat64_prefix[12] = {0x00, 0x64, 0xff, 0x9b};
    static const unsigned char amazon_metadata_prefix[4] = {0xfd, 0x00, 0x0e, 0xc2};
    if (address->sa_family == AF_INET) {
        const struct in_addr *ipv4 = &((const struct sockaddr_in *)address)->sin_addr;
        return is_link_local((const unsigned char *)ipv4);
    }
    if (address->sa_family != AF_INET6)
        return true;
    const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    if (IN6_IS_ADDR_V4MAPPED(ipv6) || IN6_IS_ADDR_V4COMPAT(ipv6) ||
        memcmp(ipv6->s6_addr, nat64_prefix, sizeof nat64_prefix) == 0)
        return is_link_local(ipv6->s6_addr + sizeof nat64_prefix);
    return IN6_IS_ADDR_LINKLOCAL(ipv6) ||
           memcmp(ipv6->s6_addr, amazon_metadata_prefix, sizeof amazon_metadata_prefix) == 0;
}

static bool copy_part(CURLU *parsed, CURLUPart part, char *out, size_t out_bytes)
{
    char *text = NULL;
    if (curl_url_get(parsed, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK)
        return false;
    size_t brackets = text[0] == '[';
    size_t length = strlen(text) - 2 * brackets;
    snprintf(out, out_bytes, "%.*s", (int)length, text + brackets);
    curl_free(text);
    return length < out_bytes;
}

static bool check_literal(struct url_origin *origin, struct error *error)
{
    struct sockaddr_in ipv4 = {.sin_family = AF_INET};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6};
    const struct sockaddr *address = NULL;
    if (inet_pton(AF_INET, origin->host, &ipv4.sin_addr) == 1)
        address = (const struct sockaddr *)&ipv4;
    else if (inet_pton(AF_INET6, origin->host, &ipv6.sin6_addr) == 1)
        address = (const struct sockaddr *)&ipv6;
    origin->is_literal = address != NULL;
    if (address && socket_address_is_forbidden(address))
        return FAIL(error, "%s is a link-local address, which agents refuse", origin->host);
    return true;
}

bool url_origin_parse(struct url_origin *origin, const char *url, struct error *error)
{
    char scheme[8] = "";
    *origin = (struct url_origin){0};
    CURLU *parsed = memory_checked(curl_url());
    bool valid = curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
                 copy_part(parsed, CURLUPART_SCHEME, scheme, sizeof scheme) &&
                 copy_part(parsed, CURLUPART_HOST, origin->host, sizeof origin->host) &&
                 copy_part(parsed, CURLUPART_PORT, origin->port, sizeof origin->port);
    curl_url_cleanup(parsed);
    origin->is_https = text_equals(scheme, "https");
    if (!valid || !(origin->is_https || text_equals(scheme, "http")))
        return FAIL(error, "agents use only http and https URLs");
    return check_literal(origin, error);
}

bool url_origin_is_local(const struct url_origin *origin)
{
    struct address address = {0};
    memcpy(address.host, origin->host, sizeof address.host);
    return address_is_local(&address);
}
