/* The least that a client can do: one wait and one read for each token, with nothing parsed.
 *
 *   floor PORT STREAMS REQUESTS TOKENS
 *
 * It speaks only to the referee, and prints each request's id and TTFT in milliseconds. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/system.h"

enum {
    BURST = 256,
    PATIENCE_MS = 10000
};

struct stream {
    int socket;
    long id;
    int64_t start_ns;
    int64_t first_ns;
};

struct work {
    long requests;
    long tokens;
    long asked;
    long answered;
};

static void ask(struct stream *stream, struct work *work)
{
    char request[256];
    if (work->asked == work->requests)
        return;
    int length = snprintf(
        request, sizeof request,
        "POST / HTTP/1.1\r\nX-Request-Id: %ld\r\nContent-Length: 24\r\n\r\n{\"max_tokens\":%9ld}",
        work->asked, work->tokens);
    *stream = (struct stream){stream->socket, work->asked++, clock_monotonic_ns(), 0};
    send(stream->socket, request, (size_t)length, 0);
}

static bool read_on(struct stream *stream, struct work *work)
{
    static const char end[] = "\r\n0\r\n\r\n";
    static char bytes[64 * 1024];
    const ssize_t end_length = sizeof end - 1;
    ssize_t length = recv(stream->socket, bytes, sizeof bytes, 0);
    if (length > 0 && !stream->first_ns && memmem(bytes, (size_t)length, "data:", strlen("data:")))
        stream->first_ns = clock_monotonic_ns();
    if (length >= end_length && memcmp(bytes + length - end_length, end, end_length) == 0) {
        printf("%ld %.3f\n", stream->id, (double)(stream->first_ns - stream->start_ns) / 1e6);
        work->answered++;
        ask(stream, work);
    }
    return length > 0;
}

static bool open_stream(struct stream *stream, int poller, long port)
{
    struct sockaddr_in referee = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    stream->socket = socket(AF_INET, SOCK_STREAM, 0);
    return connect(stream->socket, (struct sockaddr *)&referee, sizeof referee) == 0 &&
           epoll_ctl(poller, EPOLL_CTL_ADD, stream->socket,
                     &(struct epoll_event){EPOLLIN, {.ptr = stream}}) == 0;
}

static bool do_work(struct stream *streams, long stream_count, long port, struct work *work)
{
    int poller = epoll_create1(0);
    bool is_well = true;
    for (long i = 0; is_well && i < stream_count; i++)
        is_well = open_stream(&streams[i], poller, port);
    for (long i = 0; is_well && i < stream_count; i++)
        ask(&streams[i], work);
    while (is_well && work->answered < work->requests) {
        struct epoll_event ready[BURST];
        int count = epoll_wait(poller, ready, BURST, PATIENCE_MS);
        is_well = count > 0;
        for (int i = 0; is_well && i < count; i++)
            is_well = read_on(ready[i].data.ptr, work);
    }
    return is_well;
}

int main(int count, char **words)
{
    if (count != 5) {
        fputs("usage: floor PORT STREAMS REQUESTS TOKENS\n", stderr);
        return EXIT_USAGE;
    }
    system_prepare_process();
    long stream_count = strtol(words[2], NULL, 10);
    struct work work = {.requests = strtol(words[3], NULL, 10),
                        .tokens = strtol(words[4], NULL, 10)};
    struct stream *streams = memory_new((size_t)stream_count, sizeof *streams);
    bool is_done = do_work(streams, stream_count, strtol(words[1], NULL, 10), &work);
    free(streams);
    if (!is_done)
        fputs("floor: the referee hung up, or went silent\n", stderr);
    return is_done ? EXIT_DONE : EXIT_COULD_NOT_RUN;
}
