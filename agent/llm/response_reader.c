#include "agent/llm/response_reader.h"

#include <string.h>

#include "common/clock.h"

enum {
    MAX_UNRECOGNIZED_BYTES = 2 * MAX_EVENT_BYTES,
    MAX_CAUSE_BYTES = 80,
};

void response_reader_init(struct response_reader *reader, const struct dialect *dialect,
                          struct scanner *scanner, bool keeps_answer)
{
    *reader = (struct response_reader){.dialect = dialect};
    response_stats_init(&reader->stats, scanner, keeps_answer);
}

void response_reader_fini(struct response_reader *reader)
{
    framing_fini(&reader->framing);
    response_stats_fini(&reader->stats);
    buffer_fini(&reader->unrecognized);
}

void response_reader_begin(struct response_reader *reader, long http_status,
                           const char *content_type)
{
    reader->is_http_error = http_status < 200 || http_status > 299;
    reader->is_labelled_a_stream =
        strcasestr(content_type, "event-stream") || strcasestr(content_type, "ndjson");
}

static void keep_unrecognized(struct response_reader *reader, struct span text)
{
    size_t room = MAX_SERVER_MESSAGE_BYTES - reader->unrecognized.length;
    buffer_append(&reader->unrecognized, text.data, text.length < room ? text.length : room);
}

static void keep_first_unrecognized(struct response_reader *reader, struct span text)
{
    if (reader->unrecognized.length == 0)
        keep_unrecognized(reader, text);
}

static void note_garbled(struct response_reader *reader, struct span text)
{
    if (reader->stats.finished)
        return;
    reader->is_garbled = true;
    buffer_clear(&reader->unrecognized);
    keep_unrecognized(reader, text);
}

/* Errors are JSON as a rule, but a proxy's may be any text. */
static void fail_with(struct response_stats *stats, struct span text)
{
    const struct node *root = scanner_scan(stats->scanner, text);
    if (root || text.length == 0)
        response_stats_fail(stats, root);
    else
        response_stats_fail_with_text(stats, text);
}

static void put_before_message(struct response_stats *stats, struct span cause)
{
    if (!stats->failed || cause.length == 0)
        return;
    struct buffer message = {0};
    buffer_format(&message, "%.*s: %s", (int)least((int64_t)cause.length, MAX_CAUSE_BYTES),
                  cause.data, buffer_text(&stats->message));
    buffer_fini(&stats->message);
    stats->message = message;
}

/* AWS refuses a signature whose time is minutes from its own, in words that point to the key. */
static void explain_clock_skew(struct response_stats *stats)
{
    const char *message = buffer_text(&stats->message);
    if (strstr(message, "Signature expired") || strstr(message, "Signature not yet current"))
        put_before_message(stats, span_of("the agent's clock differs from AWS's, so set it right"));
}

static void read_data(struct response_reader *reader, struct span data, bool terminated)
{
    struct response_stats *stats = &reader->stats;
    if (span_equals(data, "[DONE]")) {
        stats->ended = true;
        stats->recognized |= reader->unrecognized.length == 0;
        return;
    }
    const struct node *root = scanner_scan(stats->scanner, data);
    if (!root && !terminated)
        return;
    if (!root && data.length > 0 && data.data[0] == '{') {
        /* It may have held a token, so no number from this stream can be trusted. */
        note_garbled(reader, data);
        return;
    }
    if (node_is_truthy(node_member(root, "error")) ||
        node_equals(node_member(root, "object"), "error"))
        response_stats_fail(stats, root);
    response_stats_begin_event(stats, reader->read_ns);
    if (node_is(root, NODE_OBJECT))
        reader->dialect->read_event(stats, root);
    response_stats_end_event(stats);
    if (!stats->recognized)
        keep_first_unrecognized(reader, data);
}

static bool has_outcome(const struct response_reader *reader)
{
    return reader->stats.ended || reader->stats.failed || reader->is_garbled;
}

static void read_event(struct response_reader *reader, const struct event *event, bool terminated)
{
    if (has_outcome(reader))
        return;
    switch (event->kind) {
    case EVENT_DATA:
        read_data(reader, span_trimmed(event->data), terminated);
        break;
    case EVENT_ERROR:
        fail_with(&reader->stats, span_trimmed(event->data));
        put_before_message(&reader->stats, event->error_name);
        break;
    case EVENT_UNFRAMED:
        keep_first_unrecognized(reader, event->data);
        break;
    case EVENT_UNREADABLE:
        note_garbled(reader, event->data);
        break;
    }
    reader->max_events_per_read =
        greatest(reader->max_events_per_read, reader->stats.chunks - reader->chunks_before_read);
}

/* For an API with opaque answers: each read counts as one token event. */
static enum reader_progress feed_unparsed(struct response_reader *reader, struct span bytes)
{
    struct response_stats *stats = &reader->stats;
    stats->recognized = true;
    response_stats_begin_event(stats, reader->read_ns);
    response_stats_add_answer(stats, bytes);
    if (stats->chunks == reader->chunks_before_read)
        response_stats_end_event(stats);
    reader->max_events_per_read = 1;
    return READER_WANTS_MORE;
}

static enum reader_progress feed_events(struct response_reader *reader, struct span bytes)
{
    if (!reader->stats.recognized)
        reader->bytes_before_recognition += bytes.length;
    struct event event;
    while (!has_outcome(reader) && framing_take(&reader->framing, &bytes, &event))
        read_event(reader, &event, true);
    if (reader->is_garbled || reader->bytes_before_recognition > MAX_UNRECOGNIZED_BYTES)
        return READER_GIVES_UP;
    if (has_outcome(reader))
        return READER_HAS_ALL;
    if (!reader->stats.finished)
        return READER_WANTS_MORE;
    return reader->stats.usage.output > 0 ? READER_WANTS_END_MARKER : READER_WANTS_TAIL;
}

static enum reader_progress feed_http_error(struct response_reader *reader, struct span bytes)
{
    keep_unrecognized(reader, bytes);
    bool has_room = reader->unrecognized.length < MAX_SERVER_MESSAGE_BYTES;
    return has_room ? READER_WANTS_TAIL : READER_GIVES_UP;
}

enum reader_progress response_reader_feed(struct response_reader *reader, struct span bytes,
                                          int64_t read_ns)
{
    if (read_ns != reader->read_ns)
        reader->chunks_before_read = reader->stats.chunks;
    reader->read_ns = read_ns;
    if (reader->is_http_error)
        return feed_http_error(reader, bytes);
    return reader->dialect->read_event ? feed_events(reader, bytes) : feed_unparsed(reader, bytes);
}

static bool is_not_this_api(const struct response_reader *reader, enum body_ending ending)
{
    if (reader->is_garbled)
        return true;
    if (reader->stats.recognized)
        return false;
    return reader->unrecognized.length > 0 ||
           (ending == BODY_COMPLETE && !reader->is_labelled_a_stream);
}

static enum request_status classify(const struct response_reader *reader, enum body_ending ending,
                                    struct buffer *message)
{
    const struct response_stats *stats = &reader->stats;
    if (stats->failed) {
        buffer_append_text(message, buffer_text(&stats->message));
        return reader->is_http_error ? STATUS_HTTP : STATUS_STREAM_ERROR;
    }
    if (is_not_this_api(reader, ending)) {
        buffer_format(message, "not an answer of the %s API: %s", reader->dialect->api->name,
                      reader->unrecognized.length ? buffer_text(&reader->unrecognized)
                                                  : "no event");
        return STATUS_MALFORMED;
    }
    if (!stats->finished && !stats->ended)
        return ending == BODY_TIMED_OUT ? STATUS_TIMEOUT : STATUS_TRUNCATED;
    if (stats->chunks > 0)
        return STATUS_OK;
    if (stats->refused)
        buffer_format(message, "a refusal (%s), with no token", stats->finish_reason);
    else
        buffer_append_text(message, "the answer ended with no token");
    return STATUS_EMPTY;
}

enum request_status response_reader_end(struct response_reader *reader, enum body_ending ending,
                                        struct buffer *message)
{
    struct event event;
    while (framing_take_last(&reader->framing, &event))
        read_event(reader, &event, false);
    if (reader->is_http_error) {
        fail_with(&reader->stats, span_trimmed(buffer_span(&reader->unrecognized)));
        explain_clock_skew(&reader->stats);
    } else if (!reader->dialect->read_event && ending == BODY_COMPLETE) {
        reader->stats.recognized = true;
        reader->stats.ended = true;
    }
    return classify(reader, ending, message);
}

void response_reader_write_record(const struct response_reader *reader, int64_t start_ns,
                                  struct record *record)
{
    response_stats_write_record(&reader->stats, start_ns, record);
    record->max_events_per_read = reader->max_events_per_read;
    if (reader->dialect->api->has_opaque_answers)
        record->refused = UNKNOWN;
}

void response_reader_capture_error(const struct response_reader *reader, struct excerpt *excerpt)
{
    const struct response_stats *stats = &reader->stats;
    bool is_stream_error = stats->failed && !reader->is_http_error;
    if (stats->recognized && !is_stream_error && !reader->is_garbled)
        return;
    struct span text = buffer_span(is_stream_error ? &stats->message : &reader->unrecognized);
    excerpt_add(excerpt, text);
    excerpt->has_unread_rest = text.length >= MAX_SERVER_MESSAGE_BYTES;
}
