#include "common/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

static const char IPC_SCHEME[] = "ipc://";
static const char HOST_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:";

static bool read_port(const char *text, int *port)
{
    size_t digits = strspn(text, "0123456789");
    *port = digits <= 5 ? (int)strtol(text, NULL, 10) : 0;
    return text[digits] == '\0' && *port >= 1 && *port <= UINT16_MAX;
}

bool address_parse(struct address *address, const char *text, struct error *error)
{
    *address = (struct address){.is_ipc = text_starts_with(text, IPC_SCHEME)};
    if (address->is_ipc) {
        snprintf(address->host, sizeof address->host, "%s", text + strlen(IPC_SCHEME));
        return true;
    }
    const char *colon = strrchr(text, ':');
    if (!colon || !read_port(colon + 1, &address->port))
        return FAIL(error, "'%s' is not host:port, with a port from 1 to 65535", text);
    struct span host = {text, (size_t)(colon - text)};
    bool bracketed = host.length > 2 && text[0] == '[' && colon[-1] == ']';
    if (bracketed)
        host = (struct span){text + 1, host.length - 2};
    if (host.length == 0)
        host = span_of("0.0.0.0");
    snprintf(address->host, sizeof address->host, "%.*s", (int)host.length, host.data);
    if (strspn(address->host, HOST_CHARACTERS) != host.length ||
        (!bracketed && strchr(address->host, ':')))
        return FAIL(error, "'%s' is not host:port; an IPv6 address goes in brackets", text);
    return true;
}

struct address_text address_describe(const struct address *address)
{
    struct address_text shown;
    if (address->is_ipc)
        snprintf(shown.text, sizeof shown.text, "%s%s", IPC_SCHEME, address->host);
    else if (strchr(address->host, ':'))
        snprintf(shown.text, sizeof shown.text, "[%s]:%d", address->host, address->port);
    else
        snprintf(shown.text, sizeof shown.text, "%s:%d", address->host, address->port);
    return shown;
}

bool address_is_local(const struct address *address)
{
    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (inet_pton(AF_INET, address->host, &ipv4) == 1)
        return ntohl(ipv4.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, address->host, &ipv6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&ipv6);
    return address->is_ipc || text_equals(address->host, "localhost");
}

bool address_is_wildcard(const struct address *address)
{
    return text_equals(address->host, "0.0.0.0") || text_equals(address->host, "::");
}
