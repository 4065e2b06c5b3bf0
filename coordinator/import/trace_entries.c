#include "coordinator/import/trace_entries.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/plan/packed_trace.h"
#include "common/wire/message.h"
#include "coordinator/import/log_scripts.h"

enum {
    MAX_ROWS = 50 * 1000 * 1000,
    MADE_BLOCK_TOKENS = 16 /* as in vLLM's cache */
};

void trace_request_fini(struct trace_request *request)
{
    free(request->block_ids);
    log_prompt_fini(&request->prompt);
}

uint64_t trace_entries_hash_id(const json_t *id)
{
    /* How logs and databases write that there is none. */
    static const char *const blanks[] = {"-", "null", "NULL", "None", NULL};
    const char *text = json_string_value(id);
    if (!row_is_value(id) || (text && text_index(blanks, text) >= 0))
        return 0;
    char *dumped = text ? NULL : memory_checked(json_dumps(id, JSON_ENCODE_ANY));
    uint64_t hash = hash_continue(0, span_of(text ? text : dumped));
    free(dumped);
    return hash;
}

void trace_entries_init(struct trace_entries *entries, const struct trace_options *options,
                        struct trace_facts *facts)
{
    *entries = (struct trace_entries){
        .options = options,
        .facts = facts,
        .times = {.stated_unit = options->time_unit},
        .usual_block_tokens = TRACE_BLOCK_TOKENS,
        .prefixes = {.block_tokens =
                         options->block_tokens ? options->block_tokens : MADE_BLOCK_TOKENS,
                     .blocks = &entries->blocks},
    };
}

void trace_entries_fini(struct trace_entries *entries)
{
    free(entries->list);
    free(entries->details);
    buffer_fini(&entries->blocks);
    log_prefixes_fini(&entries->prefixes);
    log_messages_fini(&entries->messages);
}

static void estimate_missing_lengths(const struct trace_entries *entries,
                                     const struct trace_request *request, struct trace_entry *entry)
{
    if (entry->input_tokens == 0 && entry->has_text && !entries->options->sends_content) {
        entry->input_tokens = log_prompt_estimate_tokens(&request->prompt);
        entry->input_is_estimated = true;
    }
    if (entry->output_tokens == 0) {
        entry->output_tokens = log_value_estimate_tokens(request->answer);
        entry->output_is_estimated = entry->output_tokens > 0;
    }
}

/* Ids that were made from the text must not mix with a file's own. */
static void forget_made_blocks(struct trace_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        entries->list[i].block_bytes = 0;
}

static bool add_blocks(struct trace_entries *entries, const struct trace_request *request,
                       struct trace_entry *entry, struct error *error)
{
    if (request->block_count > 0 && entries->votes.rows == 0)
        forget_made_blocks(entries);
    entry->blocks_offset = (uint32_t)entries->blocks.length;
    trace_append_blocks(&entries->blocks, request->block_ids, request->block_count);
    block_size_vote(&entries->votes, entry->input_tokens, (int64_t)request->block_count);
    if (entry->has_text && !entries->options->sends_content && entries->votes.rows == 0)
        entries->shares_text |=
            log_prefixes_add(&entries->prefixes, &request->prompt, entry->input_tokens);
    entry->block_bytes = (uint32_t)entries->blocks.length - entry->blocks_offset;
    return entries->blocks.length <= MAX_ATTACHMENT_BYTES ||
           FAIL(error, "the hash_ids so far take more than the limit of 512 MiB");
}

static bool add_details(struct trace_entries *entries, const struct trace_request *request,
                        struct trace_entry *entry, struct error *error)
{
    entries->details = memory_grow(entries->details, &entries->details_capacity, entries->count + 1,
                                   sizeof *entries->details);
    struct log_details *details = &entries->details[entries->count];
    *details = (struct log_details){.conversation = request->conversation,
                                    .line = (uint32_t)request->line,
                                    .has_trace_id = request->has_trace_id};
    if (!entry->has_text || !entries->options->sends_content)
        return true;
    if (!log_messages_keep(&entries->messages, &request->prompt, &entries->facts->reading,
                           &details->prompt, error))
        return false;
    return details->prompt.last_message != 0 || FAIL(error, "none of its messages can be sent");
}

bool trace_entries_add(struct trace_entries *entries, const struct trace_request *request,
                       struct error *error)
{
    if (entries->count == MAX_ROWS)
        return FAIL(error, "more than the limit of 50,000,000 rows");
    struct trace_entry entry = {
        .input_tokens = request->input_tokens,
        .output_tokens = request->output_tokens,
        .position = (uint32_t)entries->count,
        .has_text = log_prompt_has_text(&request->prompt),
    };
    estimate_missing_lengths(entries, request, &entry);
    if (!trace_times_read(&entries->times, request->time, request->time_name, &entries->style,
                          &entry.time.as_read, error) ||
        !add_blocks(entries, request, &entry, error) ||
        (entries->has_details && !add_details(entries, request, &entry, error)))
        return false;
    entries->list =
        memory_grow(entries->list, &entries->capacity, entries->count + 1, sizeof entry);
    entries->list[entries->count++] = entry;
    return true;
}

struct span trace_entries_blocks(const struct trace_entries *entries,
                                 const struct trace_entry *entry)
{
    if (entries->votes.rows == 0 && !entries->shares_text)
        return span_of("");
    return (struct span){buffer_text(&entries->blocks) + entry->blocks_offset, entry->block_bytes};
}

static void resolve_given_block_size(const struct trace_entries *entries)
{
    int64_t tokens = entries->options->block_tokens;
    if (tokens == 0)
        tokens = entries->stated_block_tokens;
    entries->facts->block_tokens = block_size_resolve(
        &entries->votes, tokens, entries->usual_block_tokens, &entries->facts->reading);
}

static void resolve_block_size(const struct trace_entries *entries)
{
    entries->facts->block_tokens = TRACE_BLOCK_TOKENS;
    if (entries->votes.rows > 0) {
        resolve_given_block_size(entries);
    } else if (entries->shares_text) {
        entries->facts->block_tokens = entries->prefixes.block_tokens;
        reading_remark(&entries->facts->reading,
                       "prefixes are shared as in its text, in blocks of %s tokens",
                       label_count((double)entries->prefixes.block_tokens).text);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct trace_entry *first = left;
    const struct trace_entry *second = right;
    if (first->time.us != second->time.us)
        return first->time.us < second->time.us ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

/* Most traces are in order already, and qsort would take memory of its own. */
static void sort_entries(struct trace_entries *entries)
{
    bool is_sorted = true;
    for (size_t i = 1; is_sorted && i < entries->count; i++)
        is_sorted = compare_entries(&entries->list[i - 1], &entries->list[i]) < 0;
    if (!is_sorted)
        qsort(entries->list, entries->count, sizeof *entries->list, compare_entries);
}

static void remove_left_out(struct trace_entries *entries)
{
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++) {
        if (!entries->list[i].is_left_out)
            entries->list[kept++] = entries->list[i];
    }
    entries->count = kept;
}

static bool leave_out_before_start(struct trace_entries *entries, struct error *error)
{
    struct reading *reading = &entries->facts->reading;
    struct trace_span span = trace_times_span(&entries->times, entries->list[0].time.us,
                                              entries->list[entries->count - 1].time.us);
    int64_t start_us = 0;
    if (!trace_from_find(&entries->options->from, &span, reading, &start_us, error))
        return false;
    size_t earlier = 0;
    while (entries->list[earlier].time.us < start_us)
        entries->list[earlier++].is_left_out = true;
    reading_remark_count(reading, "earlier rows left out", (int64_t)earlier);
    remove_left_out(entries);
    return true;
}

/* Turns each time into that at which the entry is due, from the first one's. */
static bool set_due_times(struct trace_entries *entries, struct error *error)
{
    int64_t longest_gap_us = entries->options->max_idle_ns / MICROSECOND_NS;
    int64_t previous_us = entries->list[0].time.us;
    int64_t elapsed_us = 0;
    int64_t cuts = 0;
    for (size_t i = 0; i < entries->count; i++) {
        struct trace_entry *entry = &entries->list[i];
        int64_t gap_us = entry->time.us - previous_us;
        bool is_cut = entries->options->max_idle_ns > 0 && gap_us > longest_gap_us;
        cuts += is_cut;
        elapsed_us += is_cut ? longest_gap_us : gap_us;
        previous_us = entry->time.us;
        double due_us = (double)elapsed_us / entries->options->speed;
        if (due_us * MICROSECOND_NS > (double)MAX_DURATION_NS)
            return FAIL(error, "it lasts longer than the limit of 366 days; if its times have "
                               "another unit, give the trace a `time_unit`");
        entry->time.us = llround(due_us);
    }
    reading_remark_count(&entries->facts->reading, "gaps cut to `max_idle`", cuts);
    entries->facts->rows = (int64_t)entries->count;
    entries->facts->span_ns = entries->list[entries->count - 1].time.us * MICROSECOND_NS;
    return true;
}

/* Says what became of the log's text, and which lengths are not the log's own. */
static bool account_for_text(const struct trace_entries *entries, struct error *error)
{
    struct reading *reading = &entries->facts->reading;
    int64_t with_text = 0;
    int64_t estimated_inputs = 0;
    int64_t estimated_outputs = 0;
    for (size_t i = 0; i < entries->count; i++) {
        with_text += entries->list[i].has_text;
        estimated_inputs += entries->list[i].input_is_estimated;
        estimated_outputs += entries->list[i].output_is_estimated;
        entries->facts->rows_without_length += entries->list[i].output_tokens == 0;
    }
    bool sends_content = entries->options->sends_content;
    if (sends_content && with_text == 0)
        return FAIL(error, "`content` asks for its text, but no row shows a prompt; if a column "
                           "has them, name it in `fields: {prompt: COLUMN}`");
    if (with_text > 0)
        reading_remark(reading, sends_content ? "its text is sent"
                                              : "its text is not sent (`content: true` sends it)");
    if (sends_content)
        reading_remark_count(reading, "rows without text, sent as random words",
                             (int64_t)entries->count - with_text);
    reading_remark_count(reading, "prompt lengths estimated from the text", estimated_inputs);
    reading_remark_count(reading, "output limits estimated from the answer", estimated_outputs);
    if (entries->has_details && !entries->options->has_output_limit)
        reading_remark_count(reading, "rows without an answer's length, given the default",
                             entries->facts->rows_without_length);
    return true;
}

static bool pack_rows(const struct trace_entries *entries, struct buffer *packed,
                      struct error *error)
{
    int64_t previous_us = 0;
    for (size_t i = 0; i < entries->count; i++) {
        const struct trace_entry *entry = &entries->list[i];
        struct trace_row row = {
            .gap_us = entry->time.us - previous_us,
            .input_tokens = greatest(1, entry->input_tokens),
            .output_tokens = entry->output_tokens ? entry->output_tokens
                                                  : entries->options->default_output_tokens,
            .blocks = trace_entries_blocks(entries, entry),
        };
        trace_append_row(packed, &row);
        previous_us = entry->time.us;
    }
    return packed->length <= MAX_ATTACHMENT_BYTES ||
           FAIL(error, "packed, it is over the limit of 512 MiB");
}

/* The remarks so far say what was left out. */
static bool refuse_empty(const struct reading *reading, struct error *error)
{
    error_set(error, "it holds no request");
    for (size_t i = 0; i < json_array_size(reading->remarks); i++)
        error_set(error, "%s; %s", error->text,
                  json_string_value(json_array_get(reading->remarks, i)));
    return false;
}

bool trace_entries_pack(struct trace_entries *entries, struct buffer *packed, struct error *error)
{
    remove_left_out(entries);
    if (entries->count == 0)
        return refuse_empty(&entries->facts->reading, error);
    entries->times.has_hash_ids = entries->votes.rows > 0;
    if (!trace_times_resolve(&entries->times, &entries->facts->reading, error))
        return false;
    for (size_t i = 0; i < entries->count; i++)
        entries->list[i].time.us = trace_times_us(&entries->times, entries->list[i].time.as_read);
    sort_entries(entries);
    if (!leave_out_before_start(entries, error) || !set_due_times(entries, error) ||
        !account_for_text(entries, error))
        return false;
    resolve_block_size(entries);
    return log_scripts_are_needed(entries) ? log_scripts_pack(entries, packed, error)
                                           : pack_rows(entries, packed, error);
}
