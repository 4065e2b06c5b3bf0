#include "coordinator/import/trace_file.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/plan/packed_trace.h"
#include "common/wire/message.h"
#include "coordinator/import/block_size.h"
#include "coordinator/import/cell.h"
#include "coordinator/import/rows.h"
#include "coordinator/import/trace_columns.h"

enum {
    MAX_ROWS = 50 * 1000 * 1000
};

/* One request of the trace. */
struct entry {
    union {
        union trace_time as_read;
        int64_t us; /* once all rows are read */
    } time;
    int32_t input_tokens;
    int32_t output_tokens;
    uint32_t blocks_offset; /* in the reader's `blocks` */
    uint32_t block_bytes;
    uint32_t position; /* in the file; it orders entries with equal times */
};

struct trace_reader {
    const struct trace_options *options;
    struct trace_facts *facts;
    struct rows *rows;
    struct number_style style;
    struct trace_format format;
    struct trace_times times;

    struct entry *entries;
    size_t count;
    size_t capacity;

    struct buffer blocks; /* every entry's hash_ids, packed */
    struct block_size_votes votes;
    int32_t stated_block_tokens; /* by a column */

    char target[NAME_BYTES]; /* in ttfleet's own records, the first one; only it is replayed */
    int64_t skipped_records;
};

static bool read_block_id(struct trace_reader *reader, const json_t *value, uint64_t *id)
{
    if (json_is_integer(value)) {
        *id = (uint64_t)json_integer_value(value);
        return true;
    }
    double number = 0;
    if (!cell_read_number(value, &reader->style, true, &number) || fabs(number) >= 0x1p53 ||
        number != floor(number))
        return false;
    *id = (uint64_t)llround(number);
    return true;
}

static bool read_blocks(struct trace_reader *reader, const struct row *row, struct entry *entry,
                        struct error *error)
{
    const json_t *given = trace_columns_take(row, &reader->options->named, ROLE_HASH_IDS).value;
    /* In a CSV cell the list is JSON text. */
    json_t *parsed = json_is_string(given) ? json_loads(json_string_value(given), 0, NULL) : NULL;
    const json_t *list = parsed ? parsed : given;
    bool valid = json_is_array(list) || !given;
    size_t count = json_array_size(list);
    uint64_t *ids = memory_new(count, sizeof *ids);
    for (size_t i = 0; valid && i < count; i++)
        valid = read_block_id(reader, json_array_get(list, i), &ids[i]);
    entry->blocks_offset = (uint32_t)reader->blocks.length;
    trace_append_blocks(&reader->blocks, ids, count);
    entry->block_bytes = (uint32_t)reader->blocks.length - entry->blocks_offset;
    block_size_vote(&reader->votes, entry->input_tokens, (int64_t)count);
    free(ids);
    json_decref(parsed);
    if (reader->blocks.length > MAX_ATTACHMENT_BYTES)
        return FAIL(error, "the hash_ids so far take more than the limit of 512 MiB");
    return valid || FAIL(error, "hash_ids is not a list of whole numbers");
}

static bool read_stated_block_size(struct trace_reader *reader, const struct row *row,
                                   struct error *error)
{
    struct row_field *field = reader->options->block_tokens ? NULL : row_find(row, "blocksize");
    int32_t before = reader->stated_block_tokens;
    if (!field)
        return true;
    if (!cell_read_tokens(row_take(row, field, ROLE_STRUCTURE), "block_size", &reader->style,
                          &reader->stated_block_tokens, error))
        return false;
    return before == 0 || before == reader->stated_block_tokens ||
           FAIL(error, "its block_size differs from the %d of the rows above", before);
}

/* Of ttfleet's own records, it skips the warm-up, other targets, and requests whose prompt has no
 * known length. */
static bool is_skipped(struct trace_reader *reader, const struct row *row)
{
    if (!trace_columns_is_own_record(row))
        return false;
    const char *target = json_string_value(row_take_named(row, "target", ROLE_STRUCTURE));
    const json_t *warmup = row_take_named(row, "warmup", ROLE_STRUCTURE);
    if (target && !reader->target[0])
        text_clean(reader->target, sizeof reader->target, target);
    return json_is_true(warmup) ||
           (json_is_string(warmup) && strcasecmp(json_string_value(warmup), "true") == 0) ||
           !text_equals(target ? target : "", reader->target) ||
           !row_find_any(row, TRACE_INPUT_COLUMNS);
}

static bool read_lengths(struct trace_reader *reader, const struct row *row, struct entry *entry,
                         struct error *error)
{
    const struct trace_options *options = reader->options;
    struct trace_cell input = trace_columns_take(row, &options->named, ROLE_INPUT_TOKENS);
    struct trace_cell output = trace_columns_take(row, &options->named, ROLE_OUTPUT_TOKENS);
    if (!input.value)
        return trace_columns_refuse_row(row, ROLE_INPUT_TOKENS, error);
    if (!output.value && !reader->format.may_lack_output && !options->has_output_limit)
        return trace_columns_refuse_row(row, ROLE_OUTPUT_TOKENS, error);
    entry->output_tokens = options->default_output_tokens;
    reader->facts->rows_without_length += !output.value;
    return cell_read_tokens(input.value, input.name, &reader->style, &entry->input_tokens, error) &&
           (!output.value || cell_read_tokens(output.value, output.name, &reader->style,
                                              &entry->output_tokens, error));
}

static bool add_entry(struct trace_reader *reader, const struct row *row, struct error *error)
{
    if (reader->count == 0) {
        reader->format = trace_columns_format(row, &reader->options->named);
        reader->times.convention = reader->format.times;
    }
    if (reader->count == MAX_ROWS)
        return FAIL(error, "more than the limit of 50,000,000 rows");
    struct entry entry = {.position = (uint32_t)reader->count};
    struct trace_cell time = trace_columns_take(row, &reader->options->named, ROLE_TIME);
    if (!time.value)
        return trace_columns_refuse_row(row, ROLE_TIME, error);
    if (!trace_times_read(&reader->times, time.value, time.name, &reader->style,
                          &entry.time.as_read, error) ||
        !read_lengths(reader, row, &entry, error) || !read_blocks(reader, row, &entry, error) ||
        !read_stated_block_size(reader, row, error))
        return false;
    reader->entries =
        memory_grow(reader->entries, &reader->capacity, reader->count + 1, sizeof entry);
    reader->entries[reader->count++] = entry;
    return true;
}

static bool add_row(struct trace_reader *reader, json_t *value, struct error *error)
{
    if (json_is_string(value)) {
        struct column_list columns = rows_guess_columns(reader->rows);
        return trace_columns_refuse(
            &columns, "this is neither a JSON object nor under a CSV header with a trace's columns",
            error);
    }
    struct row row;
    row_init(&row, value, &reader->facts->reading);
    if (is_skipped(reader, &row)) {
        reader->skipped_records++;
        row_discard(&row);
        return true;
    }
    bool valid = add_entry(reader, &row, error);
    row_fini(&row);
    return valid;
}

static bool read_rows(struct trace_reader *reader, struct error *error)
{
    for (;;) {
        json_t *row = NULL;
        enum line_result result = rows_next(reader->rows, &row, error);
        if (result != LINE_READ)
            return result == LINE_END;
        if (!add_row(reader, row, error))
            return rows_fail_at_row(reader->rows, error);
    }
}

static void resolve_block_size(const struct trace_reader *reader)
{
    int64_t tokens = reader->options->block_tokens;
    const char *reason = "as `block_size` says";
    if (tokens == 0)
        tokens = reader->stated_block_tokens;
    if (tokens == 0) {
        tokens = block_size_choose(&reader->votes, reader->format.block_tokens);
        reason = "as the counts of ids show";
    }
    if (tokens == 0) {
        tokens = reader->format.block_tokens;
        reason = "assumed, though the counts of ids do not fit; `block_size` sets it";
    }
    reader->facts->block_tokens = reader->votes.rows > 0 ? tokens : TRACE_BLOCK_TOKENS;
    if (reader->votes.rows > 0)
        reading_remark(&reader->facts->reading, "blocks of %s tokens (%s)",
                       label_count((double)tokens).text, reason);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *first = left;
    const struct entry *second = right;
    if (first->time.us != second->time.us)
        return first->time.us < second->time.us ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

/* Most traces are in order already, and qsort would take memory of its own. */
static void sort_entries(struct trace_reader *reader)
{
    bool is_sorted = true;
    for (size_t i = 1; is_sorted && i < reader->count; i++)
        is_sorted = compare_entries(&reader->entries[i - 1], &reader->entries[i]) < 0;
    if (!is_sorted)
        qsort(reader->entries, reader->count, sizeof *reader->entries, compare_entries);
}

static bool pack(const struct trace_reader *reader, struct buffer *packed, struct error *error)
{
    int64_t origin_us = reader->entries[0].time.us;
    int64_t previous_us = 0;
    for (size_t i = 0; i < reader->count; i++) {
        const struct entry *entry = &reader->entries[i];
        double at_us = (double)(entry->time.us - origin_us) / reader->options->speed;
        if (at_us * MICROSECOND_NS > (double)MAX_DURATION_NS)
            return FAIL(error, "it lasts longer than the limit of 366 days; if its times have "
                               "another unit, give the trace a `time_unit`");
        struct trace_row row = {
            .gap_us = llround(at_us) - previous_us,
            .input_tokens = entry->input_tokens,
            .output_tokens = entry->output_tokens,
            .blocks = {buffer_text(&reader->blocks) + entry->blocks_offset, entry->block_bytes},
        };
        trace_append_row(packed, &row);
        previous_us += row.gap_us;
    }
    reader->facts->rows = (int64_t)reader->count;
    reader->facts->span_ns = previous_us * MICROSECOND_NS;
    return packed->length <= MAX_ATTACHMENT_BYTES ||
           FAIL(error, "packed, it is over the limit of 512 MiB");
}

static bool sort_and_pack(struct trace_reader *reader, struct buffer *packed, struct error *error)
{
    struct reading *reading = &reader->facts->reading;
    if (reader->count == 0)
        return FAIL(error, "it holds no request");
    reader->times.has_hash_ids = reader->blocks.length > 0;
    if (!trace_times_resolve(&reader->times, reading, error))
        return false;
    resolve_block_size(reader);
    reading_remark_count(reading, "records left out (warm-up, other targets, unknown length)",
                         reader->skipped_records);
    for (size_t i = 0; i < reader->count; i++)
        reader->entries[i].time.us =
            trace_times_us(&reader->times, reader->entries[i].time.as_read);
    sort_entries(reader);
    return pack(reader, packed, error);
}

bool trace_file_read(struct text_file *file, const struct trace_options *options,
                     struct buffer *packed, struct trace_facts *facts, struct error *error)
{
    *facts = (struct trace_facts){0};
    struct rows_options rows_options = {TRACE_INPUT_COLUMNS, &options->named, false};
    struct trace_reader reader = {
        .options = options,
        .facts = facts,
        .rows = rows_open(file, &rows_options, error),
        .times = {.stated_unit = options->time_unit},
    };
    if (!reader.rows)
        return false;
    reader.style.delimiter = rows_delimiter(reader.rows);
    bool valid = read_rows(&reader, error) &&
                 (sort_and_pack(&reader, packed, error) ||
                  FAIL(error, "%s: %s", text_file_name(file), error->text)) &&
                 rows_check_named(reader.rows, &options->named, &facts->reading, error);
    rows_close(reader.rows, &facts->reading);
    free(reader.entries);
    buffer_fini(&reader.blocks);
    return valid;
}
