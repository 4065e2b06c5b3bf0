#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/memory.h"
#include "tests/bench/referee/protocol.h"

enum {
    MOST_STREAMS = 128,
    WINDOW_BYTES = 16 << 20
};

struct stream {
    struct answer answer;
    struct session *session;
    int32_t id;
    struct span unsent; /* borrowed, during write_events */
    bool is_ending;
    LIST_ENTRY(stream) link;
};

struct session {
    nghttp2_session *library;
    struct transport *transport;
    struct answerer *answerer;
    LIST_HEAD(, stream) streams;
};

/* All the frames that are ready go in one send. Not for use inside the library's callbacks. */
static bool send_frames(const struct session *session)
{
    static struct buffer frames;
    buffer_clear(&frames);
    for (;;) {
        const uint8_t *bytes = NULL;
        ssize_t length = nghttp2_session_mem_send(session->library, &bytes);
        if (length < 0)
            return false;
        if (length == 0)
            return frames.length == 0 || transport_send(session->transport, buffer_span(&frames));
        buffer_append(&frames, bytes, (size_t)length);
    }
}

static struct stream *find_stream(nghttp2_session *library, int32_t id)
{
    return nghttp2_session_get_stream_user_data(library, id);
}

/* The library's callbacks no longer find it. */
static void detach(const struct stream *stream)
{
    nghttp2_session_set_stream_user_data(stream->session->library, stream->id, NULL);
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void write_empty(struct answer *answer, int status)
{
    const struct stream *stream = answer->owner;
    char digits[16];
    snprintf(digits, sizeof digits, "%d", status);
    nghttp2_nv headers[] = {header(":status", digits)};
    nghttp2_submit_response(stream->session->library, stream->id, headers, ARRAY_LENGTH(headers),
                            NULL);
}

static ssize_t provide_data(nghttp2_session *library, int32_t id, uint8_t *out, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *session)
{
    (void)source;
    (void)session;
    struct stream *stream = find_stream(library, id);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    size_t length = stream->unsent.length;
    if (length == 0 || length > room)
        return NGHTTP2_ERR_DEFERRED;
    memcpy(out, stream->unsent.data, length);
    stream->unsent.length = 0;
    if (stream->is_ending) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        detach(stream);
    }
    return (ssize_t)length;
}

static void write_headers(struct answer *answer)
{
    const struct stream *stream = answer->owner;
    nghttp2_nv headers[] = {header(":status", "200"), header("content-type", "text/event-stream")};
    nghttp2_submit_response(stream->session->library, stream->id, headers, ARRAY_LENGTH(headers),
                            &(nghttp2_data_provider){.read_callback = provide_data});
}

/* A client whose window has no room for them loses the stream, as one with a full socket does. */
static bool write_events(struct answer *answer, struct span events, bool is_last)
{
    struct stream *stream = answer->owner;
    nghttp2_session *library = stream->session->library;
    stream->unsent = events;
    stream->is_ending = is_last;
    nghttp2_session_resume_data(library, stream->id);
    if (send_frames(stream->session) && stream->unsent.length == 0)
        return true;
    detach(stream);
    nghttp2_submit_rst_stream(library, 0, stream->id, NGHTTP2_FLOW_CONTROL_ERROR);
    send_frames(stream->session);
    return false;
}

static void release(struct answer *answer)
{
    struct stream *stream = answer->owner;
    detach(stream);
    LIST_REMOVE(stream, link);
    request_fini(&answer->request);
    free(stream);
}

static int on_begin_headers(nghttp2_session *library, const nghttp2_frame *frame, void *argument)
{
    static const struct answer_writer writer = {write_empty, write_headers, write_events, release};
    struct session *session = argument;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct stream *stream = memory_new(1, sizeof *stream);
    stream->session = session;
    stream->id = frame->hd.stream_id;
    stream->answer = (struct answer){.answerer = session->answerer,
                                     .transport = session->transport,
                                     .writer = &writer,
                                     .owner = stream};
    request_begin(&stream->answer.request, session->transport);
    LIST_INSERT_HEAD(&session->streams, stream, link);
    return nghttp2_session_set_stream_user_data(library, stream->id, stream);
}

static int on_header(nghttp2_session *library, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *session)
{
    (void)flags;
    (void)session;
    struct stream *stream = find_stream(library, frame->hd.stream_id);
    struct span key = {(const char *)name, name_length};
    struct span text = {(const char *)value, value_length};
    if (stream && span_equals(key, ":method"))
        stream->answer.request.is_post = span_equals(text, "POST");
    if (stream && span_equals(key, "x-request-id"))
        request_set_id(&stream->answer.request, text);
    return 0;
}

static int on_data(nghttp2_session *library, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t length, void *session)
{
    (void)flags;
    (void)session;
    struct stream *stream = find_stream(library, id);
    if (stream)
        request_add_body(&stream->answer.request, (struct span){(const char *)bytes, length});
    return 0;
}

static int on_frame(nghttp2_session *library, const nghttp2_frame *frame, void *session)
{
    (void)session;
    struct stream *stream = find_stream(library, frame->hd.stream_id);
    bool is_content = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (stream && is_content && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        answer_begin(&stream->answer);
    return 0;
}

static int on_stream_close(nghttp2_session *library, int32_t id, uint32_t error, void *session)
{
    (void)error;
    (void)session;
    struct stream *stream = find_stream(library, id);
    if (stream)
        answer_cut(&stream->answer);
    return 0;
}

static nghttp2_session *new_library_session(struct session *session)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_session *library = NULL;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_begin_headers_callback(memory_checked(callbacks),
                                                            on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_session_server_new(&library, callbacks, session);
    nghttp2_session_callbacks_del(callbacks);
    return memory_checked(library);
}

static void *open_session(struct transport *transport, struct answerer *answerer)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
    };
    struct session *session = memory_new(1, sizeof *session);
    session->transport = transport;
    session->answerer = answerer;
    session->library = new_library_session(session);
    nghttp2_submit_settings(session->library, 0, settings, ARRAY_LENGTH(settings));
    nghttp2_session_set_local_window_size(session->library, 0, 0, WINDOW_BYTES);
    return session;
}

static bool read_piece(void *argument, struct span piece)
{
    const struct session *session = argument;
    ssize_t taken =
        nghttp2_session_mem_recv(session->library, (const uint8_t *)piece.data, piece.length);
    return taken >= 0 && send_frames(session);
}

static void close_session(void *argument)
{
    struct session *session = argument;
    while (!LIST_EMPTY(&session->streams))
        answer_cut(&LIST_FIRST(&session->streams)->answer);
    nghttp2_session_del(session->library);
    free(session);
}

const struct protocol HTTP2 = {open_session, read_piece, close_session};
