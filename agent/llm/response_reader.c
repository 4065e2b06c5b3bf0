#include "agent/llm/response_reader.h"

#include <string.h>

#include "common/clock.h"

enum {
    MAX_UNRECOGNIZED_BYTES = 2 * MAX_EVENT_BYTES
};

void reader_init(struct reader *reader, const struct dialect *dialect, struct scanner *scanner,
                 bool keeps_answer)
{
    *reader = (struct reader){.dialect = dialect};
    tally_init(&reader->tally, scanner, keeps_answer);
}

void reader_fini(struct reader *reader)
{
    framing_fini(&reader->framing);
    tally_fini(&reader->tally);
    buffer_fini(&reader->stray);
}

void reader_begin(struct reader *reader, long http_status, const char *content_type)
{
    reader->is_refusal = http_status < 200 || http_status > 299;
    reader->is_labelled_a_stream =
        strcasestr(content_type, "event-stream") || strcasestr(content_type, "ndjson");
}

static void keep_stray(struct reader *reader, struct span text)
{
    size_t room = MAX_SERVER_MESSAGE_BYTES - reader->stray.length;
    buffer_append(&reader->stray, text.data, text.length < room ? text.length : room);
}

static void keep_first_stray(struct reader *reader, struct span text)
{
    if (reader->stray.length == 0)
        keep_stray(reader, text);
}

static void note_garbled(struct reader *reader, struct span text)
{
    if (reader->tally.finished)
        return;
    reader->is_garbled = true;
    buffer_clear(&reader->stray);
    keep_stray(reader, text);
}

/* Errors are JSON as a rule, but a proxy's may be any text. */
static void fail_with(struct tally *tally, struct span text)
{
    const struct node *root = scanner_scan(tally->scanner, text);
    if (root || text.length == 0)
        tally_fail(tally, root);
    else
        tally_fail_with_text(tally, text);
}

static void read_data(struct reader *reader, struct span data, bool terminated)
{
    struct tally *tally = &reader->tally;
    if (span_equals(data, "[DONE]")) {
        tally->ended = true;
        tally->recognized |= reader->stray.length == 0;
        return;
    }
    const struct node *root = scanner_scan(tally->scanner, data);
    if (!root && !terminated)
        return;
    if (!root && data.length > 0 && data.data[0] == '{') {
        /* It may have held a token, so no number from this stream can be trusted. */
        note_garbled(reader, data);
        return;
    }
    if (node_is_truthy(node_member(root, "error")) ||
        node_equals(node_member(root, "object"), "error"))
        tally_fail(tally, root);
    tally_begin_event(tally, reader->read_ns);
    if (node_is(root, NODE_OBJECT))
        reader->dialect->read_event(tally, root);
    tally_end_event(tally);
    if (!tally->recognized)
        keep_first_stray(reader, data);
}

static bool is_settled(const struct reader *reader)
{
    return reader->tally.ended || reader->tally.failed || reader->is_garbled;
}

static void read_event(struct reader *reader, const struct event *event, bool terminated)
{
    if (is_settled(reader))
        return;
    switch (event->kind) {
    case EVENT_DATA:
        read_data(reader, span_trimmed(event->data), terminated);
        break;
    case EVENT_ERROR:
        fail_with(&reader->tally, span_trimmed(event->data));
        break;
    case EVENT_STRAY:
        keep_first_stray(reader, event->data);
        break;
    case EVENT_OVERSIZED:
        note_garbled(reader, span_of("an event of over 4 MiB"));
        break;
    }
    reader->max_events_per_read =
        greatest(reader->max_events_per_read, reader->tally.chunks - reader->chunks_before_read);
}

/* An API with no events: each read is one. */
static enum reader_wish feed_unparsed(struct reader *reader, struct span bytes)
{
    struct tally *tally = &reader->tally;
    tally->recognized = true;
    tally_begin_event(tally, reader->read_ns);
    tally_bytes(tally, bytes);
    if (tally->chunks == reader->chunks_before_read)
        tally_end_event(tally);
    reader->max_events_per_read = 1;
    return READER_WANTS_MORE;
}

static enum reader_wish feed_events(struct reader *reader, struct span bytes)
{
    if (!reader->tally.recognized)
        reader->bytes_before_recognition += bytes.length;
    struct event event;
    while (!is_settled(reader) && framing_take(&reader->framing, &bytes, &event))
        read_event(reader, &event, true);
    if (reader->is_garbled || reader->bytes_before_recognition > MAX_UNRECOGNIZED_BYTES)
        return READER_GIVES_UP;
    if (is_settled(reader))
        return READER_HAS_ALL;
    if (!reader->tally.finished)
        return READER_WANTS_MORE;
    return reader->tally.usage.output > 0 ? READER_WANTS_THE_MARKER : READER_WANTS_THE_TAIL;
}

static enum reader_wish feed_refusal(struct reader *reader, struct span bytes)
{
    keep_stray(reader, bytes);
    bool has_room = reader->stray.length < MAX_SERVER_MESSAGE_BYTES;
    return has_room ? READER_WANTS_THE_TAIL : READER_GIVES_UP;
}

enum reader_wish reader_feed(struct reader *reader, struct span bytes, int64_t read_ns)
{
    if (read_ns != reader->read_ns)
        reader->chunks_before_read = reader->tally.chunks;
    reader->read_ns = read_ns;
    if (reader->is_refusal)
        return feed_refusal(reader, bytes);
    return reader->dialect->read_event ? feed_events(reader, bytes) : feed_unparsed(reader, bytes);
}

static bool is_not_this_api(const struct reader *reader, enum body_ending ending)
{
    if (reader->is_garbled)
        return true;
    if (reader->tally.recognized)
        return false;
    return reader->stray.length > 0 || (ending == BODY_COMPLETE && !reader->is_labelled_a_stream);
}

static enum request_status judge(const struct reader *reader, enum body_ending ending,
                                 struct buffer *message)
{
    const struct tally *tally = &reader->tally;
    if (tally->failed) {
        buffer_append_text(message, buffer_text(&tally->message));
        return reader->is_refusal ? STATUS_HTTP : STATUS_STREAM_ERROR;
    }
    if (is_not_this_api(reader, ending)) {
        buffer_format(message, "not an answer of the %s API: %s", reader->dialect->name,
                      reader->stray.length ? buffer_text(&reader->stray) : "no event");
        return STATUS_MALFORMED;
    }
    if (!tally->finished && !tally->ended)
        return ending == BODY_TIMED_OUT ? STATUS_TIMEOUT : STATUS_TRUNCATED;
    if (tally->chunks > 0)
        return STATUS_OK;
    buffer_append_text(message, "the answer ended with no token");
    return STATUS_EMPTY;
}

enum request_status reader_end(struct reader *reader, enum body_ending ending,
                               struct buffer *message)
{
    struct event event;
    while (framing_take_last(&reader->framing, &event))
        read_event(reader, &event, false);
    if (reader->is_refusal) {
        fail_with(&reader->tally, span_trimmed(buffer_span(&reader->stray)));
    } else if (!reader->dialect->read_event && ending == BODY_COMPLETE) {
        reader->tally.recognized = true;
        reader->tally.ended = true;
    }
    return judge(reader, ending, message);
}

void reader_write_record(const struct reader *reader, int64_t start_ns, struct record *record)
{
    tally_write_record(&reader->tally, start_ns, record);
    record->max_events_per_read = reader->max_events_per_read;
}
