/* common/address.h: where a coordinator listens: "host:port", "[::1]:port" or "ipc://PATH". */
#pragma once

#include "common/error.h"

struct address {
    char host[256]; /* without brackets; the path for IPC */
    int port;
    bool is_ipc;
};

/* ":port" stands for every IPv4 interface. */
bool address_parse(struct address *address, const char *text, struct error *error);

struct address_text {
    char text[sizeof(struct address) + 16];
};

/* As address_parse takes it. */
struct address_text address_describe(const struct address *address);

/* True for IPC, "localhost" and loopback literals. No name is resolved. */
bool address_is_local(const struct address *address);

/* It stands for every interface, so it can be listened on and not dialled. */
bool address_is_wildcard(const struct address *address);
