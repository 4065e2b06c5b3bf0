#include "coordinator/import/weka_session.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/plan/packing.h"

enum {
    ROUNDING_US = 20 * 1000, /* of two times in hundredths of a second */
    SUBAGENT_LAUNCH_US = 2 * SECOND_US,
    REMEMBERED_REQUESTS = 16,
    MAX_OPEN_REQUESTS = 1000,
};

static const int64_t UNKNOWN = INT64_MIN;

/* A request that none has waited for yet. Times count from the session's origin. */
struct open_request {
    int64_t place;
    int64_t end_us;
    bool is_awaited; /* by the next request, whenever that was sent */
};

struct recent_request {
    int64_t place;
    int64_t end_us;
    struct buffer blocks;
};

/* The session's own requests, or one subagent's. */
struct thread {
    struct weka_trace *trace;
    int64_t subagent;
    int64_t origin_us; /* what its `t` counts from */

    struct open_request *open;
    size_t open_count;
    size_t open_capacity;

    struct buffer waits_for; /* what its last request waited for */
    int64_t waited_until_us; /* when the last of those ended, or UNKNOWN at the session's start */

    struct recent_request recent[REMEMBERED_REQUESTS]; /* a ring */
    size_t request_count;
    bool knows_last_end;
};

/* As recorded. */
struct timing {
    int64_t start_us;
    int64_t answer_us; /* how long it took, or UNKNOWN */
    int64_t think_us;  /* or UNKNOWN */
    int64_t error_us;  /* of the start, which may be in whole seconds */
};

static bool add_entries(struct thread *thread, const json_t *entries);

static void thread_fini(struct thread *thread)
{
    free(thread->open);
    buffer_fini(&thread->waits_for);
    for (size_t i = 0; i < REMEMBERED_REQUESTS; i++)
        buffer_fini(&thread->recent[i].blocks);
}

static bool add_open(struct thread *thread, struct open_request request)
{
    if (thread->open_count == MAX_OPEN_REQUESTS)
        return FAIL(thread->trace->reader->error,
                    "more than the limit of 1,000 requests or subagents at once");
    thread->open =
        memory_grow(thread->open, &thread->open_capacity, thread->open_count + 1, sizeof request);
    thread->open[thread->open_count++] = request;
    return true;
}

/* `age` is 0 for the last one. */
static const struct recent_request *recent_request(const struct thread *thread, size_t age)
{
    if (age >= thread->request_count || age >= REMEMBERED_REQUESTS)
        return NULL;
    return &thread->recent[(thread->request_count - 1 - age) % REMEMBERED_REQUESTS];
}

static bool had_ended(int64_t end_us, const struct timing *timing)
{
    return end_us <= timing->start_us + timing->error_us;
}

/* A think time says that it followed the answer before, whatever the rounded times say. */
static bool follows(const struct thread *thread, int64_t place, const struct timing *timing)
{
    const struct recent_request *last = recent_request(thread, 0);
    return last && last->place == place && timing->think_us > 0;
}

/* It waits for the open requests that had ended when it was sent. If there are none, it ran beside
 * the request before it, and waits for the same as that. */
static void choose_what_to_wait_for(struct thread *thread, const struct timing *timing)
{
    size_t still_open = 0;
    bool has_chosen = false;
    for (size_t i = 0; i < thread->open_count; i++) {
        struct open_request request = thread->open[i];
        if (!request.is_awaited && !had_ended(request.end_us, timing) &&
            !follows(thread, request.place, timing)) {
            thread->open[still_open++] = request;
            continue;
        }
        if (!has_chosen) {
            buffer_clear(&thread->waits_for);
            thread->waited_until_us = request.end_us;
        }
        has_chosen = true;
        packing_append_number(&thread->waits_for, request.place);
        thread->waited_until_us = greatest(thread->waited_until_us, request.end_us);
    }
    thread->open_count = still_open;
}

/* A think time counts from the thread's last answer, so it includes the time of any subagents. */
static int64_t find_pause_us(const struct thread *thread, const struct timing *timing)
{
    const struct recent_request *last = recent_request(thread, 0);
    bool overlaps =
        last && !had_ended(last->end_us, timing) && !follows(thread, last->place, timing);
    thread->trace->overlapping_requests += overlaps;
    if (last && !overlaps && timing->think_us != UNKNOWN)
        return timing->think_us - (thread->waited_until_us - last->end_us);
    thread->trace->pauses_with_answers += last && !thread->knows_last_end;
    return timing->start_us - thread->waited_until_us;
}

/* Some traces mix several histories in one list. It continues the one that it shares most with. */
static int64_t find_continued(const struct thread *thread, const struct timing *timing,
                              struct span blocks)
{
    int64_t place = CONTINUES_NONE;
    uint64_t most_shared = 0;
    const struct recent_request *request = NULL;
    for (size_t age = 0; (request = recent_request(thread, age)); age++) {
        if (!had_ended(request->end_us, timing) && !follows(thread, request->place, timing))
            continue;
        uint64_t shared = id_lists_count_shared(buffer_span(&request->blocks), blocks);
        if (place == CONTINUES_NONE || shared > most_shared) {
            place = request->place;
            most_shared = shared;
        }
    }
    return place;
}

static bool remember(struct thread *thread, int64_t place, const struct timing *timing,
                     struct span blocks)
{
    struct recent_request *request = &thread->recent[thread->request_count++ % REMEMBERED_REQUESTS];
    request->place = place;
    request->end_us = timing->start_us + greatest(0, timing->answer_us);
    buffer_clear(&request->blocks);
    buffer_append(&request->blocks, blocks.data, blocks.length);
    thread->knows_last_end = timing->answer_us != UNKNOWN;
    return add_open(thread, (struct open_request){.place = place, .end_us = request->end_us});
}

static bool read_timing(const struct thread *thread, const struct row *row, struct timing *timing)
{
    struct conversation_reader *reader = thread->trace->reader;
    struct wanted_field start = {"t", ROLE_TIME, REQUIRED};
    struct wanted_field answer = {"api_time", ROLE_TIME, OPTIONAL};
    struct wanted_field think = {"think_time", ROLE_TIME, OPTIONAL};
    int64_t time_us = 0;
    *timing = (struct timing){.answer_us = UNKNOWN, .think_us = UNKNOWN};
    if (!conversation_reader_seconds(reader, row, start, &time_us) ||
        !conversation_reader_seconds(reader, row, answer, &timing->answer_us) ||
        !conversation_reader_seconds(reader, row, think, &timing->think_us))
        return false;
    timing->start_us = thread->origin_us + time_us;
    timing->error_us = time_us % SECOND_US == 0 ? SECOND_US : ROUNDING_US;
    return true;
}

static bool read_lengths(struct weka_trace *trace, const struct row *row,
                         struct scripted_request *request)
{
    struct conversation_reader *reader = trace->reader;
    struct wanted_field input = {"in", ROLE_INPUT_TOKENS, REQUIRED};
    struct wanted_field output = {"out", ROLE_OUTPUT_TOKENS, OPTIONAL};
    struct id_list ids;
    if (!conversation_reader_tokens(reader, row, input, &request->input_tokens) ||
        !conversation_reader_tokens(reader, row, output, &request->output_tokens))
        return false;
    if (!id_lists_read(&trace->lists, row_take_named(row, "hash_ids", ROLE_HASH_IDS), &ids))
        return FAIL(reader->error, "hash_ids is not a list of whole numbers");
    request->blocks = ids.blocks;
    trace->requests_with_spare_ids +=
        ids.count - 1 > (request->input_tokens - 1) / trace->block_tokens;
    return true;
}

static bool add_request(struct thread *thread, const struct row *row)
{
    struct conversation_reader *reader = thread->trace->reader;
    struct scripted_request request = {.subagent = thread->subagent};
    struct timing timing;
    if (!read_timing(thread, row, &timing) || !read_lengths(thread->trace, row, &request))
        return false;
    if (thread->waited_until_us == UNKNOWN)
        thread->waited_until_us = timing.start_us;
    choose_what_to_wait_for(thread, &timing);
    request.waits_for = buffer_span(&thread->waits_for);
    request.pause_us = find_pause_us(thread, &timing);
    request.continues = find_continued(thread, &timing, request.blocks);
    int64_t place = reader->writer.request_count;
    return script_writer_add(&reader->writer, &request, reader->error) &&
           remember(thread, place, &timing, request.blocks);
}

/* It begins after the parent's last request that had ended by then. */
static void start_after_parent(struct thread *child, const struct thread *parent, int64_t start_us)
{
    const struct timing timing = {.start_us = start_us, .error_us = SECOND_US};
    const struct recent_request *request = NULL;
    for (size_t age = 0; (request = recent_request(parent, age)); age++) {
        if (had_ended(request->end_us, &timing)) {
            packing_append_number(&child->waits_for, request->place);
            child->waited_until_us = request->end_us;
            return;
        }
    }
    buffer_append(&child->waits_for, buffer_text(&parent->waits_for), parent->waits_for.length);
    child->waited_until_us = parent->waited_until_us;
}

/* WEKA's own files give a subagent the time of its result. That shows where the time, less the
 * subagent's duration, is just when the parent's answer ended. */
static bool is_timed_by_end(const struct thread *parent, int64_t time_us, int64_t duration_us)
{
    const struct recent_request *last = recent_request(parent, 0);
    return last && duration_us > 2 * SUBAGENT_LAUNCH_US &&
           llabs(time_us - duration_us - last->end_us) <= SUBAGENT_LAUNCH_US;
}

/* The `t` of a subagent's requests starts again at 0 in some traces, and goes on in others. */
static bool place_subagent(struct thread *child, struct thread *parent, const struct row *row,
                           const json_t *entries)
{
    struct conversation_reader *reader = parent->trace->reader;
    struct wanted_field time = {"t", ROLE_TIME, REQUIRED};
    struct wanted_field duration = {"duration_ms", ROLE_TIME, OPTIONAL};
    int64_t time_us = 0;
    int64_t duration_ns = 0; /* a count of milliseconds, read as if it were seconds */
    if (!conversation_reader_seconds(reader, row, time, &time_us) ||
        !conversation_reader_seconds(reader, row, duration, &duration_ns))
        return false;
    int64_t duration_us = duration_ns / MICROSECOND_NS;
    double first_us = json_number_value(json_object_get(json_array_get(entries, 0), "t")) * 1e6;
    bool counts_on = first_us > (double)time_us / 2;
    int64_t start_us = parent->origin_us + time_us;
    if (!counts_on && is_timed_by_end(parent, start_us, duration_us)) {
        start_us -= duration_us;
        parent->trace->subagents_timed_by_end++;
    }
    child->origin_us = counts_on ? parent->origin_us : start_us;
    if (parent->waited_until_us == UNKNOWN)
        parent->waited_until_us = start_us;
    start_after_parent(child, parent, start_us);
    return true;
}

static bool has_text(const struct row *row, const char *name, const char *text)
{
    const char *value = json_string_value(row_take_named(row, name, ROLE_STRUCTURE));
    return value && text_equals(value, text);
}

/* The parent's next request waits for it, unless it was launched to run in the background. */
static bool add_subagent(struct thread *parent, const struct row *row)
{
    struct conversation_reader *reader = parent->trace->reader;
    const json_t *entries = row_take_named(row, "requests", ROLE_STRUCTURE);
    if (entries && !json_is_array(entries))
        return FAIL(reader->error, "a subagent's `requests` is not a list");
    bool is_awaited = !has_text(row, "status", "async_launched");
    struct thread child = {.trace = parent->trace, .subagent = reader->writer.subagents + 1};
    bool valid = place_subagent(&child, parent, row, entries) && add_entries(&child, entries);
    for (size_t i = 0; valid && i < child.open_count; i++) {
        child.open[i].is_awaited = is_awaited;
        valid = add_open(parent, child.open[i]);
    }
    thread_fini(&child);
    return valid;
}

static bool add_entry(struct thread *thread, json_t *entry)
{
    struct conversation_reader *reader = thread->trace->reader;
    if (!json_is_object(entry))
        return FAIL(reader->error, "expected a JSON object");
    struct row row;
    row_init(&row, entry, &reader->facts->reading);
    bool is_subagent = has_text(&row, "type", "subagent");
    bool valid = is_subagent ? add_subagent(thread, &row) : add_request(thread, &row);
    row_fini(&row);
    return valid;
}

static bool add_entries(struct thread *thread, const json_t *entries)
{
    struct error *error = thread->trace->reader->error;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!add_entry(thread, json_array_get(entries, i)))
            return FAIL(error, "requests[%zu]%s%s", i,
                        text_starts_with(error->text, "requests[") ? "." : ": ", error->text);
    }
    return true;
}

bool weka_session_add(struct weka_trace *trace, const json_t *requests)
{
    struct thread thread = {.trace = trace, .waited_until_us = UNKNOWN};
    bool valid = add_entries(&thread, requests);
    thread_fini(&thread);
    return valid;
}
