/* A streaming chat server that writes down what it really did, and stays true when it runs late.
 *
 *   referee LOG TTFT_MS JITTER_MS GAP_MS
 *
 * It prints its port. Each line of the log has a request's id, when the kernel received the
 * request, and when its first and last token were handed to the kernel, in Unix nanoseconds. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/system.h"
#include "common/text.h"

#define EVENT_START                                                                                \
    "data: {\"id\":\"chatcmpl-5f1c0a9e7b2d4c68\",\"object\":\"chat.completion.chunk\","            \
    "\"created\":1700000000,\"model\":\"m\",\"choices\":["

enum {
    MAX_STREAMS = 1 << 17,
    BURST = 256,
    TEMPLATE_TOKENS = 11
};

struct connection {
    int socket;
    struct buffer request;
    bool is_streaming;
    size_t place; /* in the heap */

    char id[NAME_BYTES];
    long prompt_tokens;
    long tokens;
    long sent;
    long long arrived_ns;
    long long first_ns;
    long long last_ns;
    int64_t due_ns;
};

struct referee {
    FILE *log;
    double ttft_ms;
    double jitter_ms;
    double gap_ms;
    struct random random;
    int listener;
    int poller;
    int timer;
    struct connection *heap[MAX_STREAMS]; /* by when the next token is due */
    size_t stream_count;
};

static volatile sig_atomic_t is_stopping;

static void put_at(struct referee *referee, size_t place, struct connection *connection)
{
    referee->heap[place] = connection;
    connection->place = place;
}

static void settle(struct referee *referee, struct connection *connection)
{
    struct connection **heap = referee->heap;
    size_t place = connection->place;
    for (; place > 0 && heap[(place - 1) / 2]->due_ns > connection->due_ns; place = (place - 1) / 2)
        put_at(referee, place, heap[(place - 1) / 2]);
    for (size_t child = 2 * place + 1; child < referee->stream_count; child = 2 * place + 1) {
        if (child + 1 < referee->stream_count && heap[child + 1]->due_ns < heap[child]->due_ns)
            child++;
        if (heap[child]->due_ns >= connection->due_ns)
            break;
        put_at(referee, place, heap[child]);
        place = child;
    }
    put_at(referee, place, connection);
}

static void end_answer(struct referee *referee, struct connection *connection)
{
    fprintf(referee->log, "%s %lld %lld %lld\n", connection->id, connection->arrived_ns,
            connection->first_ns, connection->last_ns);
    connection->is_streaming = false;
    struct connection *moved = referee->heap[--referee->stream_count];
    moved->place = connection->place;
    if (moved != connection)
        settle(referee, moved);
}

static void drop(struct referee *referee, struct connection *connection)
{
    if (connection->is_streaming)
        end_answer(referee, connection);
    close(connection->socket);
    buffer_fini(&connection->request);
    free(connection);
}

static bool put(const struct connection *connection, const char *text)
{
    return send(connection->socket, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

static void write_token(char *out, size_t room, const struct connection *connection)
{
    bool is_last = connection->sent == connection->tokens;
    char body[1024];
    int length = snprintf(body, sizeof body,
                          EVENT_START "{\"index\":0,\"delta\":{%s\"content\":\" "
                                      "word\"},\"logprobs\":null,\"finish_reason\":%s}]}\n\n",
                          connection->sent == 1 ? "\"role\":\"assistant\"," : "",
                          is_last ? "\"length\"" : "null");
    if (is_last)
        length += snprintf(body + length, sizeof body - (size_t)length,
                           EVENT_START "],\"usage\":{\"prompt_tokens\":%ld,\"completion_tokens\":%"
                                       "ld,\"total_tokens\":%ld}}\n\ndata: [DONE]\n\n",
                           connection->prompt_tokens, connection->tokens,
                           connection->prompt_tokens + connection->tokens);
    snprintf(out, room, "%x\r\n%s\r\n%s", (unsigned)length, body, is_last ? "0\r\n\r\n" : "");
}

/* A client that lets its socket fill up is cut off, and the next read drops it. */
static void send_token(struct referee *referee, struct connection *connection)
{
    char chunk[1100];
    connection->sent++;
    write_token(chunk, sizeof chunk, connection);
    connection->last_ns = clock_wall_ns();
    if (connection->sent == 1)
        connection->first_ns = connection->last_ns;
    bool was_sent = put(connection, chunk);
    if (!was_sent)
        shutdown(connection->socket, SHUT_RDWR);
    if (!was_sent || connection->sent == connection->tokens) {
        end_answer(referee, connection);
        return;
    }
    connection->due_ns += (int64_t)(referee->gap_ms * 1e6);
    settle(referee, connection);
}

static const char *text_after(const char *text, const char *mark)
{
    const char *found = strcasestr(text, mark);
    return found ? found + strlen(mark) : "";
}

static void begin_answer(struct referee *referee, struct connection *connection, const char *body)
{
    const char *id = text_after(connection->request.data, "\r\nX-Request-Id: ");
    double wait_ms = referee->ttft_ms + referee->jitter_ms * random_unit(&referee->random);
    snprintf(connection->id, sizeof connection->id, "%.*s", (int)strcspn(id, "\r"), id);
    connection->prompt_tokens = TEMPLATE_TOKENS;
    for (const char *at = body; *at; at++)
        connection->prompt_tokens += *at == ' ';
    connection->tokens = greatest(1, strtol(text_after(body, "\"max_tokens\":"), NULL, 10));
    connection->sent = 0;
    put(connection,
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n");
    connection->is_streaming = true;
    connection->due_ns = clock_wall_ns() + (int64_t)(wait_ms * 1e6);
    connection->place = referee->stream_count++;
    settle(referee, connection);
}

static int64_t arrival_of(struct msghdr *message)
{
    struct timespec stamp;
    if (!CMSG_FIRSTHDR(message))
        return clock_wall_ns();
    memcpy(&stamp, CMSG_DATA(CMSG_FIRSTHDR(message)), sizeof stamp);
    return stamp.tv_sec * SECOND_NS + stamp.tv_nsec;
}

static void receive(struct referee *referee, struct connection *connection)
{
    static char bytes[64 * 1024];
    char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec room = {bytes, sizeof bytes};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(connection->socket, &message, 0);
    if (length < 0 && errno == EAGAIN)
        return;
    if (length <= 0 || connection->is_streaming) {
        drop(referee, connection);
        return;
    }
    if (connection->request.length == 0)
        connection->arrived_ns = arrival_of(&message);
    buffer_append(&connection->request, bytes, (size_t)length);
    const char *head = connection->request.data;
    const char *body = text_after(head, "\r\n\r\n");
    if (!body[0] || strlen(body) < strtoul(text_after(head, "\r\nContent-Length:"), NULL, 10))
        return;
    begin_answer(referee, connection, body);
    buffer_clear(&connection->request);
}

static void watch(const struct referee *referee, int descriptor, void *subject)
{
    epoll_ctl(referee->poller, EPOLL_CTL_ADD, descriptor,
              &(struct epoll_event){EPOLLIN, {.ptr = subject}});
}

static void accept_all(const struct referee *referee)
{
    for (;;) {
        int socket = accept4(referee->listener, NULL, NULL, SOCK_NONBLOCK);
        if (socket < 0)
            return;
        struct connection *connection = memory_new(1, sizeof *connection);
        connection->socket = socket;
        watch(referee, socket, connection);
    }
}

static bool listen_on_loopback(struct referee *referee)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int on = 1;
    referee->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    setsockopt(referee->listener, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on);
    setsockopt(referee->listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (bind(referee->listener, (struct sockaddr *)&address, size) != 0 ||
        listen(referee->listener, UINT16_MAX) != 0 ||
        getsockname(referee->listener, (struct sockaddr *)&address, &size) != 0)
        return false;
    printf("%d\n", ntohs(address.sin_port));
    return fflush(stdout) == 0;
}

static void take_turn(struct referee *referee)
{
    int64_t wake_ns = referee->stream_count ? referee->heap[0]->due_ns : 0;
    struct itimerspec wake = {.it_value = {wake_ns / SECOND_NS, wake_ns % SECOND_NS}};
    struct epoll_event ready[BURST];
    timerfd_settime(referee->timer, TFD_TIMER_ABSTIME, &wake, NULL);
    int count = epoll_wait(referee->poller, ready, BURST, 200);
    for (int i = 0; i < count; i++) {
        if (ready[i].data.ptr == &referee->listener)
            accept_all(referee);
        else if (ready[i].data.ptr != &referee->timer)
            receive(referee, ready[i].data.ptr);
    }
    for (int i = 0;
         i < BURST && referee->stream_count && referee->heap[0]->due_ns <= clock_wall_ns(); i++)
        send_token(referee, referee->heap[0]);
}

static void on_signal(int number)
{
    is_stopping = number;
}

int main(int count, char **words)
{
    static struct referee referee;
    if (count != 5) {
        fputs("usage: referee LOG TTFT_MS JITTER_MS GAP_MS\n", stderr);
        return EXIT_USAGE;
    }
    system_prepare_process();
    signal(SIGTERM, on_signal);
    referee.log = fopen(words[1], "we");
    referee.ttft_ms = strtod(words[2], NULL);
    referee.jitter_ms = strtod(words[3], NULL);
    referee.gap_ms = strtod(words[4], NULL);
    referee.poller = epoll_create1(0);
    referee.timer = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK);
    if (!referee.log || !listen_on_loopback(&referee)) {
        perror("referee");
        return EXIT_COULD_NOT_RUN;
    }
    watch(&referee, referee.listener, &referee.listener);
    watch(&referee, referee.timer, &referee.timer);
    while (!is_stopping)
        take_turn(&referee);
    return fclose(referee.log) == 0 ? EXIT_DONE : EXIT_COULD_NOT_RUN;
}
