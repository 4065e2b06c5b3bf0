#include "agent/http/resolver.h"

#include <stdlib.h>

#include "common/buffer.h"
#include "common/clock.h"
#include "common/memory.h"

static const int64_t LIFETIME_NS = 60 * SECOND_NS;

struct resolver {
    uv_loop_t *loop;
    uv_getaddrinfo_t lookup;
    bool looking;
    char *host;
    char *port;
    struct buffer entry;
    int64_t looked_up_ns;
    resolver_handler *handler; /* NULL once freed during a lookup */
    void *owner;
};

struct resolver *resolver_new(uv_loop_t *loop, const char *host, const char *port,
                              resolver_handler *handler, void *owner)
{
    struct resolver *resolver = memory_new(1, sizeof *resolver);
    resolver->loop = loop;
    resolver->lookup.data = resolver;
    resolver->host = memory_copy_text(host);
    resolver->port = memory_copy_text(port);
    resolver->handler = handler;
    resolver->owner = owner;
    return resolver;
}

static void write_entry(struct resolver *resolver, const struct addrinfo *found)
{
    buffer_clear(&resolver->entry);
    buffer_format(&resolver->entry, "%s:%s:", resolver->host, resolver->port);
    for (; found; found = found->ai_next) {
        char address[INET6_ADDRSTRLEN] = "";
        uv_ip_name(found->ai_addr, address, sizeof address);
        buffer_format(&resolver->entry, found->ai_family == AF_INET6 ? "[%s]%s" : "%s%s", address,
                      found->ai_next ? "," : "");
    }
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *found)
{
    struct resolver *resolver = lookup->data;
    resolver->looking = false;
    resolver->looked_up_ns = clock_monotonic_ns();
    if (status == 0)
        write_entry(resolver, found);
    uv_freeaddrinfo(found);
    if (resolver->handler)
        resolver->handler(resolver->owner, status == 0 ? NULL : uv_strerror(status));
    else
        resolver_free(resolver);
}

void resolver_look_up(struct resolver *resolver)
{
    if (resolver->looking)
        return;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    int status = uv_getaddrinfo(resolver->loop, &resolver->lookup, on_looked_up, resolver->host,
                                NULL, &hints);
    resolver->looking = status == 0;
    if (status != 0)
        resolver->handler(resolver->owner, uv_strerror(status));
}

const char *resolver_entry(struct resolver *resolver)
{
    if (resolver->entry.length > 0 && clock_monotonic_ns() - resolver->looked_up_ns > LIFETIME_NS)
        resolver_look_up(resolver);
    return resolver->entry.data;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    resolver->handler = NULL;
    if (resolver->looking) {
        uv_cancel((uv_req_t *)&resolver->lookup);
        return;
    }
    buffer_fini(&resolver->entry);
    free(resolver->host);
    free(resolver->port);
    free(resolver);
}
