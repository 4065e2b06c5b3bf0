#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "tests/bench/referee/protocol.h"

enum {
    MOST_HEADER_BYTES = 16 * 1024
};

struct session {
    struct answer answer;
    struct buffer headers; /* until they are whole */
    int64_t missing_body_bytes;
};

static void write_empty(struct answer *answer, int status)
{
    char text[64];
    snprintf(text, sizeof text, "HTTP/1.1 %d \r\nContent-Length: 0\r\n\r\n", status);
    transport_send(answer->transport, span_of(text));
}

static void write_headers(struct answer *answer)
{
    char text[128];
    snprintf(text, sizeof text,
             "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
             "Transfer-Encoding: chunked\r\n%s\r\n",
             answer->closes_connection ? "Connection: close\r\n" : "");
    transport_send(answer->transport, span_of(text));
}

static bool write_events(struct answer *answer, struct span events, bool is_last)
{
    static struct buffer chunk;
    buffer_clear(&chunk);
    buffer_format(&chunk, "%zx\r\n", events.length);
    buffer_append(&chunk, events.data, events.length);
    buffer_append_text(&chunk, is_last ? "\r\n0\r\n\r\n" : "\r\n");
    return transport_send(answer->transport, buffer_span(&chunk));
}

static void release(struct answer *answer)
{
    if (answer->closes_connection)
        transport_end_output(answer->transport);
}

static void *open_session(struct transport *transport, struct answerer *answerer)
{
    static const struct answer_writer writer = {write_empty, write_headers, write_events, release};
    struct session *session = memory_new(1, sizeof *session);
    session->answer =
        (struct answer){.answerer = answerer, .transport = transport, .writer = &writer};
    return session;
}

static void close_session(void *argument)
{
    struct session *session = argument;
    answer_cut(&session->answer);
    request_fini(&session->answer.request);
    buffer_fini(&session->headers);
    free(session);
}

/* Empty if no line has that start. */
static struct span header_value(const char *headers, const char *line_start)
{
    const char *line = strcasestr(headers, line_start);
    const char *value = line ? line + strlen(line_start) : "";
    return span_trimmed((struct span){value, strcspn(value, "\r")});
}

/* Takes the headers off the front of the piece. False if more of them are to come. */
static bool take_headers(struct session *session, struct span *piece)
{
    static const char blank_line[] = "\r\n\r\n";
    struct request *request = &session->answer.request;
    size_t earlier_bytes = session->headers.length;
    if (earlier_bytes == 0)
        request_begin(request, session->answer.transport);
    buffer_append(&session->headers, piece->data, least((int64_t)piece->length, MOST_HEADER_BYTES));
    char *headers = session->headers.data;
    char *end = strstr(headers, blank_line);
    if (!end)
        return false;
    *end = '\0';
    *piece = span_after(*piece, (size_t)(end - headers) + strlen(blank_line) - earlier_bytes);
    request->is_post = text_starts_with(headers, "POST ");
    request_set_id(request, header_value(headers, "\r\nX-Request-Id:"));
    session->missing_body_bytes =
        strtol(header_value(headers, "\r\nContent-Length:").data, NULL, 10);
    buffer_clear(&session->headers);
    return true;
}

static bool read_piece(void *argument, struct span piece)
{
    struct session *session = argument;
    if (session->answer.is_streaming)
        return false;
    if (session->missing_body_bytes == 0 && !take_headers(session, &piece))
        return session->headers.length < MOST_HEADER_BYTES;
    request_add_body(&session->answer.request, piece);
    session->missing_body_bytes -= (int64_t)piece.length;
    if (session->missing_body_bytes == 0)
        answer_begin(&session->answer);
    return session->missing_body_bytes >= 0;
}

const struct protocol HTTP1 = {open_session, read_piece, close_session};
