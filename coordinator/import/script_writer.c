#include "coordinator/import/script_writer.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/packing.h"
#include "common/text.h"
#include "common/wire/message.h"

static const int64_t LONGEST_US = MAX_DURATION_NS / MICROSECOND_NS;

static int64_t cut_pause(const struct script_writer *writer, int64_t pause_us)
{
    int64_t longest_us = writer->max_idle_ns / MICROSECOND_NS;
    if (writer->max_idle_ns == 0 || pause_us <= longest_us)
        return greatest(0, pause_us);
    writer->facts->cut_pauses++;
    return longest_us;
}

/* What follows a cut moves up by as much. */
static int64_t cut_earliest_time(struct script_writer *writer, int64_t earliest_us)
{
    if (earliest_us > writer->latest_us) {
        int64_t gap_us = earliest_us - writer->latest_us;
        writer->cut_us += gap_us - cut_pause(writer, gap_us);
        writer->latest_us = earliest_us;
    }
    return greatest(0, earliest_us - writer->cut_us);
}

/* A time past the limit stays past it, and cannot overflow a sum. */
static int64_t at_speed(const struct script_writer *writer, int64_t time_us)
{
    return llround(fmin((double)time_us / writer->speed, (double)LONGEST_US + 1));
}

static int64_t due_time_us(const struct script_writer *writer,
                           const struct scripted_request *request)
{
    struct span places = request->waits_for;
    int64_t answered_us = 0;
    int64_t place = 0;
    while (packing_take_number(&places, writer->request_count - 1, &place))
        answered_us = greatest(answered_us, writer->due_us[place]);
    return greatest(request->earliest_us, answered_us + request->pause_us);
}

static bool refuse_duration(struct error *error)
{
    return FAIL(error, "it lasts longer than the limit of 366 days; `max_idle` cuts long pauses");
}

static bool check_size(const struct script_writer *writer, struct error *error)
{
    return writer->packed->length + writer->requests.length <= MAX_ATTACHMENT_BYTES ||
           FAIL(error, "packed, the conversations so far are over the limit of 512 MiB");
}

static void count_request(struct script_writer *writer, const struct scripted_request *request)
{
    struct script_facts *facts = writer->facts;
    facts->requests++;
    facts->longest_context = greatest(facts->longest_context, request->input_tokens);
    facts->requests_without_length += request->output_tokens == 0;
    facts->requests_with_content += request->content.length > 0;
    writer->subagents = greatest(writer->subagents, request->subagent);
}

bool script_writer_add(struct script_writer *writer, const struct scripted_request *request,
                       struct error *error)
{
    if (writer->request_count == MAX_SCRIPT_REQUESTS)
        return FAIL(error, "a conversation of more than the limit of %s requests",
                    label_count(MAX_SCRIPT_REQUESTS).text);
    if (greatest(request->input_tokens, request->output_tokens) > MAX_TOKENS)
        return FAIL(error, "a length over the limit of %s tokens", label_count(MAX_TOKENS).text);
    struct scripted_request played = *request;
    played.earliest_us = at_speed(writer, cut_earliest_time(writer, request->earliest_us));
    played.pause_us = at_speed(writer, cut_pause(writer, request->pause_us));
    int64_t due_us = due_time_us(writer, &played);
    if (due_us > LONGEST_US)
        return refuse_duration(error);
    writer->due_us = memory_grow(writer->due_us, &writer->due_capacity,
                                 (size_t)writer->request_count + 1, sizeof due_us);
    writer->due_us[writer->request_count++] = due_us;
    script_append_request(&writer->requests, &played);
    count_request(writer, &played);
    return check_size(writer, error);
}

/* Gives the gap since the conversation before. Rounding errors do not add up. */
static int64_t advance_start(struct script_writer *writer, int64_t start_us)
{
    int64_t before_us = writer->played_start_us;
    if (writer->facts->conversations > 0)
        writer->elapsed_us += cut_pause(writer, start_us - writer->start_us);
    writer->start_us = start_us;
    writer->played_start_us = at_speed(writer, writer->elapsed_us);
    return writer->played_start_us - before_us;
}

bool script_writer_end_conversation(struct script_writer *writer, struct span name,
                                    int64_t start_us, struct error *error)
{
    struct script_facts *facts = writer->facts;
    if (writer->request_count == 0)
        return true;
    struct conversation_script script = {
        .name = name,
        .gap_us = advance_start(writer, start_us),
        .request_count = writer->request_count,
        .requests = buffer_span(&writer->requests),
    };
    script_append(writer->packed, &script);
    for (int64_t i = 0; i < writer->request_count; i++) {
        int64_t due_us = writer->played_start_us + writer->due_us[i];
        facts->span_ns = greatest(facts->span_ns, due_us * MICROSECOND_NS);
    }
    facts->conversations++;
    facts->subagents += writer->subagents;
    buffer_clear(&writer->requests);
    writer->request_count = 0;
    writer->subagents = 0;
    writer->latest_us = 0;
    writer->cut_us = 0;
    return facts->span_ns <= MAX_DURATION_NS ? check_size(writer, error) : refuse_duration(error);
}

bool script_writer_finish(const struct script_writer *writer, struct reading *reading,
                          struct error *error)
{
    const struct script_facts *facts = writer->facts;
    if (facts->requests == 0)
        return FAIL(error, "it holds no request");
    reading_remark_count(reading, "conversations", facts->conversations);
    reading_remark_count(reading, "requests", facts->requests);
    reading_remark_count(reading, "subagents", facts->subagents);
    if (facts->longest_context > 0)
        reading_remark(reading, "longest context: %s tokens",
                       label_count((double)facts->longest_context).text);
    reading_remark_count(reading, "pauses cut to `max_idle`", facts->cut_pauses);
    return true;
}

void script_writer_fini(struct script_writer *writer)
{
    buffer_fini(&writer->requests);
    free(writer->due_us);
}
