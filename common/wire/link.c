#include "common/wire/link.h"

#include <arpa/inet.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/memory.h"

enum {
    READ_BYTES = 32 * 1024,
    /* A peer that lets this much pile up is not reading. */
    MAX_QUEUED_BYTES = 4 * MAX_FRAME_BYTES,
};

enum write_outcome {
    WRITE_UNFINISHED, /* or there is none */
    WRITE_WHOLE,
    WRITE_SHORT, /* or it failed */
};

/* NNG finishes an operation on a thread of its own, which only sets a flag and posts the task. Most
 * writes go out whole, with nothing waiting for them, and then it does not even wake the loop. */
struct link {
    struct task task;
    nng_stream *stream;
    const struct link_handlers *handlers;
    void *owner;
    char peer[INET6_ADDRSTRLEN];
    bool is_ipc;
    size_t frame_limit;
    int64_t heard_ns;
    bool ended;
    bool overflowed;
    bool is_in_task;
    bool is_freed; /* inside its task, which then releases the memory */
    bool awaits_drain;

    nng_aio *read;
    atomic_bool read_done;
    int64_t read_done_ns;
    struct buffer unparsed;
    char read_buffer[READ_BYTES];

    nng_aio *write;
    atomic_int write_outcome;
    atomic_bool is_write_awaited;
    struct buffer writing; /* NNG borrows this while it is not empty */
    size_t written;
    struct buffer queued;
};

static void on_read_done(void *argument)
{
    struct link *link = argument;
    link->read_done_ns = clock_monotonic_ns();
    atomic_store(&link->read_done, true);
    task_post(&link->task);
}

static void on_write_done(void *argument)
{
    struct link *link = argument;
    bool is_whole = nng_aio_result(link->write) == 0 &&
                    link->written + nng_aio_count(link->write) == link->writing.length;
    atomic_store(&link->write_outcome, is_whole ? WRITE_WHOLE : WRITE_SHORT);
    if (!is_whole || atomic_load(&link->is_write_awaited))
        task_post(&link->task);
}

/* Each thread stores its flag before it loads the other's, so at least one posts the task. */
static void await_write(struct link *link)
{
    atomic_store(&link->is_write_awaited, true);
    if (atomic_load(&link->write_outcome) != WRITE_UNFINISHED)
        task_post(&link->task);
}

static void start_read(struct link *link)
{
    nng_iov vector = {.iov_buf = link->read_buffer, .iov_len = sizeof link->read_buffer};
    nng_aio_set_iov(link->read, 1, &vector);
    nng_stream_recv(link->stream, link->read);
}

static void start_write(struct link *link)
{
    if (link->writing.length == 0) {
        link->writing = link->queued;
        link->queued = (struct buffer){0};
        link->written = 0;
    }
    atomic_store(&link->is_write_awaited, link->awaits_drain || link->queued.length > 0);
    nng_iov rest = {.iov_buf = link->writing.data + link->written,
                    .iov_len = link->writing.length - link->written};
    nng_aio_set_iov(link->write, 1, &rest);
    nng_stream_send(link->stream, link->write);
}

static void fail(struct link *link, const char *reason)
{
    if (link->ended)
        return;
    link->ended = true;
    link->handlers->on_failure(link->owner, reason);
}

static const char *describe_failure(int result)
{
    if (result == NNG_ECRYPTO || result == NNG_EPEERAUTH)
        return "the TLS handshake failed: "
               "the other end has no certificate from this fleet, or does not use TLS";
    if (result == NNG_ECLOSED || result == NNG_ECONNSHUT || result == NNG_ECONNRESET ||
        result == NNG_ECONNREFUSED)
        return "the connection was closed";
    return nng_strerror(result);
}

static void deliver_messages(struct link *link)
{
    struct span rest = buffer_span(&link->unparsed);
    while (!link->ended) {
        struct message message;
        struct error error;
        enum frame_result result = message_take(&rest, link->frame_limit, &message, &error);
        if (result == FRAME_BAD)
            fail(link, error.text);
        if (result != FRAME_TAKEN)
            break;
        message.received_ns = link->heard_ns;
        link->handlers->on_message(link->owner, &message);
        json_decref(message.fields);
    }
    buffer_drop_front(&link->unparsed, link->unparsed.length - rest.length);
}

static void finish_read(struct link *link)
{
    if (nng_aio_result(link->read) != 0) {
        fail(link, describe_failure(nng_aio_result(link->read)));
        return;
    }
    link->heard_ns = link->read_done_ns;
    buffer_append(&link->unparsed, link->read_buffer, nng_aio_count(link->read));
    /* Start the next read first, so that its bytes are timed on arrival while these are handled. */
    start_read(link);
    deliver_messages(link);
}

static void finish_write(struct link *link)
{
    if (nng_aio_result(link->write) != 0) {
        fail(link, describe_failure(nng_aio_result(link->write)));
        return;
    }
    link->written += nng_aio_count(link->write);
    if (link->written == link->writing.length)
        buffer_fini(&link->writing);
    if (link->writing.length > 0 || link->queued.length > 0) {
        start_write(link);
    } else if (link->awaits_drain) {
        link->awaits_drain = false;
        link->handlers->on_drained(link->owner);
    }
}

static void release(struct link *link)
{
    buffer_fini(&link->unparsed);
    buffer_fini(&link->writing);
    buffer_fini(&link->queued);
    free(link);
}

static void finish_operations(void *argument)
{
    struct link *link = argument;
    link->is_in_task = true;
    if (!link->ended && atomic_exchange(&link->read_done, false))
        finish_read(link);
    if (!link->ended && atomic_exchange(&link->write_outcome, WRITE_UNFINISHED) != WRITE_UNFINISHED)
        finish_write(link);
    if (link->overflowed)
        fail(link, "the other end does not read what it is sent");
    link->is_in_task = false;
    if (link->is_freed)
        release(link);
}

static void note_peer(struct link *link)
{
    nng_sockaddr address = {0};
    snprintf(link->peer, sizeof link->peer, "this machine");
    if (nng_stream_get_addr(link->stream, NNG_OPT_REMADDR, &address) != 0)
        return;
    link->is_ipc = address.s_family == NNG_AF_IPC;
    if (address.s_family == NNG_AF_INET)
        inet_ntop(AF_INET, &address.s_in.sa_addr, link->peer, sizeof link->peer);
    if (address.s_family == NNG_AF_INET6)
        inet_ntop(AF_INET6, address.s_in6.sa_addr, link->peer, sizeof link->peer);
}

struct link *link_new(struct task_queue *tasks, nng_stream *stream,
                      const struct link_handlers *handlers, void *owner)
{
    struct link *link = memory_new(1, sizeof *link);
    link->stream = stream;
    link->handlers = handlers;
    link->owner = owner;
    link->frame_limit = GREETING_FRAME_BYTES;
    link->heard_ns = clock_monotonic_ns();
    link->task = (struct task){.queue = tasks, .handler = finish_operations, .owner = link};
    nng_aio_alloc(&link->read, on_read_done, link);
    nng_aio_alloc(&link->write, on_write_done, link);
    memory_checked(link->read);
    memory_checked(link->write);
    note_peer(link);
    start_read(link);
    return link;
}

void link_admit(struct link *link)
{
    link->frame_limit = MAX_FRAME_BYTES;
}

static void send_queued(struct link *link)
{
    if (atomic_load(&link->write_outcome) == WRITE_WHOLE) {
        atomic_store(&link->write_outcome, WRITE_UNFINISHED);
        buffer_fini(&link->writing);
    }
    if (link->writing.length == 0)
        start_write(link);
    else
        await_write(link);
}

void link_send_with_payload(struct link *link, json_t *fields, struct span payload)
{
    if (!link->ended && link->queued.length > MAX_QUEUED_BYTES) {
        link->overflowed = true;
        task_post(&link->task);
    } else if (!link->ended) {
        message_encode(&link->queued, fields, payload);
        send_queued(link);
    }
    json_decref(fields);
}

void link_send(struct link *link, json_t *fields)
{
    link_send_with_payload(link, fields, (struct span){0});
}

void link_await_drain(struct link *link)
{
    if (link->ended)
        return;
    link->awaits_drain = true;
    await_write(link);
}

int64_t link_heard_ns(const struct link *link)
{
    return link->heard_ns;
}

const char *link_peer(const struct link *link)
{
    return link->peer;
}

bool link_is_ipc(const struct link *link)
{
    return link->is_ipc;
}

void link_free(struct link *link)
{
    if (!link)
        return;
    link->ended = true;
    /* Close first: on a TLS stream nothing else releases an operation whose peer has gone. */
    nng_stream_close(link->stream);
    nng_aio_stop(link->read);
    nng_aio_stop(link->write);
    nng_aio_free(link->read);
    nng_aio_free(link->write);
    nng_stream_free(link->stream);
    task_cancel(&link->task);
    link->is_freed = true;
    if (!link->is_in_task)
        release(link);
}
