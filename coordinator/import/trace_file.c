#include "coordinator/import/trace_file.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/packed_trace.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "common/wire/message.h"
#include "coordinator/import/csv.h"
#include "coordinator/import/rows.h"
#include "coordinator/time/date.h"

enum {
    MAX_ROWS = 50 * 1000 * 1000
};

static const char *const TIME_KEYS[] = {"timestamp", "due", NULL};
static const char *const INPUT_KEYS[] = {"inputlength", "contexttokens",    "requesttokens",
                                         "inputtokens", "askedinputtokens", NULL};
static const char *const OUTPUT_KEYS[] = {"outputlength", "generatedtokens",   "responsetokens",
                                          "outputtokens", "askedoutputtokens", NULL};

/* One request of the trace. */
struct entry {
    int64_t time_us[DATE_ORDERS]; /* under each order of day and month */
    int32_t input_tokens;
    int32_t output_tokens;
    uint32_t blocks_offset; /* in the reader's `blocks` */
    uint32_t block_bytes;
    uint32_t position; /* in the file; it orders entries with equal times */
};

struct trace_reader {
    struct rows *rows;
    struct number_style style;
    struct entry *entries;
    size_t count;
    size_t capacity;
    struct buffer blocks; /* every entry's hash_ids, packed */
    bool order_is_ruled_out[DATE_ORDERS];
    bool has_dates;
    double unit_us;          /* of times that are numbers */
    char target[NAME_BYTES]; /* in ttfleet's own records, the first one; only it is replayed */
};

static struct label value_as_written(const json_t *row, const char *key)
{
    struct label label = {""};
    if (json_is_string(json_object_get(row, key)))
        text_clean(label.text, sizeof label.text, field_text(row, key));
    else
        json_dumpb(json_object_get(row, key), label.text, sizeof label.text - 1,
                   JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return label;
}

static bool read_number(struct trace_reader *reader, const json_t *value, bool is_count,
                        double *number)
{
    *number = json_number_value(value);
    if (json_is_string(value))
        return csv_number(json_string_value(value), &reader->style, is_count, number);
    return json_is_number(value);
}

static bool read_tokens(struct trace_reader *reader, const json_t *row, const char *key,
                        int32_t *tokens, struct error *error)
{
    double number = 0;
    if (!read_number(reader, json_object_get(row, key), true, &number) || number != floor(number) ||
        number < 0 || number > MAX_TOKENS)
        return FAIL(error, "%s '%s' is not plainly a whole number of tokens from 0 to 10,000,000",
                    key, value_as_written(row, key).text);
    *tokens = (int32_t)fmax(1, number);
    return true;
}

/* Mooncake's times are milliseconds and the others' are seconds, unless the first time is clearly a
 * date: a Unix time, or in Azure's format a spreadsheet's count of days. */
static double unit_us_of(const json_t *row, double first)
{
    if (first >= 1e9)
        return first >= 1e12 ? 1e3 : 1e6;
    if (json_object_get(row, "contexttokens") && first > 40000 && first < 60000)
        return 86400e6;
    return json_object_get(row, "inputlength") ? 1e3 : 1e6;
}

static bool read_time(struct trace_reader *reader, const json_t *row, const char *key,
                      struct entry *entry, struct error *error)
{
    double number = 0;
    struct date date;
    bool is_date = date_parse(field_text(row, key), &date);
    if (!is_date) {
        bool is_number = read_number(reader, json_object_get(row, key), false, &number);
        if (reader->count == 0)
            reader->unit_us = unit_us_of(row, number);
        number *= reader->unit_us;
        if (!is_number || fabs(number) > 1e17)
            return FAIL(error,
                        "%s '%s' is not plainly a number, nor a date with a time such as "
                        "2024-01-31 18:15:46.68",
                        key, value_as_written(row, key).text);
        date =
            (struct date){.is_valid = {true, true}, .unix_us = {llround(number), llround(number)}};
    }
    if (reader->count > 0 && is_date != reader->has_dates)
        return FAIL(error, "some times are dates and some are numbers");
    reader->has_dates = is_date;
    for (enum date_order order = MONTH_FIRST; order < DATE_ORDERS; order++) {
        entry->time_us[order] = date.unix_us[order];
        reader->order_is_ruled_out[order] |= !date.is_valid[order];
    }
    if (reader->order_is_ruled_out[MONTH_FIRST] && reader->order_is_ruled_out[DAY_FIRST])
        return FAIL(error, "some dates have the day first and some the month");
    return true;
}

static bool read_block_id(struct trace_reader *reader, const json_t *value, uint64_t *id)
{
    if (json_is_integer(value)) {
        *id = (uint64_t)json_integer_value(value);
        return true;
    }
    double number = 0;
    if (!read_number(reader, value, true, &number) || fabs(number) >= 0x1p53 ||
        number != floor(number))
        return false;
    *id = (uint64_t)llround(number);
    return true;
}

static bool read_blocks(struct trace_reader *reader, const json_t *row, struct entry *entry,
                        struct error *error)
{
    json_t *given = json_object_get(row, "hashids");
    /* In a CSV cell the list is JSON text. */
    json_t *list =
        json_is_string(given) ? json_loads(json_string_value(given), 0, NULL) : json_incref(given);
    bool valid = json_is_array(list) || !field_is_set(row, "hashids");
    size_t count = json_array_size(list);
    uint64_t *ids = memory_new(count, sizeof *ids);
    for (size_t i = 0; valid && i < count; i++)
        valid = read_block_id(reader, json_array_get(list, i), &ids[i]);
    entry->blocks_offset = (uint32_t)reader->blocks.length;
    trace_append_blocks(&reader->blocks, ids, count);
    entry->block_bytes = (uint32_t)reader->blocks.length - entry->blocks_offset;
    free(ids);
    json_decref(list);
    if (reader->blocks.length > MAX_ATTACHMENT_BYTES)
        return FAIL(error, "the hash_ids so far take more than the limit of 512 MiB");
    return valid || FAIL(error, "hash_ids is not a list of whole numbers");
}

static bool is_own_record(const json_t *row)
{
    return field_is_set(row, "due") && field_is_set(row, "status");
}

/* Of ttfleet's own records, it skips the warm-up, other targets, and requests whose prompt has no
 * known length. */
static bool is_skipped(struct trace_reader *reader, const json_t *row)
{
    if (!is_own_record(row))
        return false;
    if (!reader->target[0])
        text_clean(reader->target, sizeof reader->target, field_text(row, "target"));
    return field_flag(row, "warmup") || strcasecmp(field_text(row, "warmup"), "true") == 0 ||
           !field_is(row, "target", reader->target) || !rows_first_key(row, INPUT_KEYS);
}

static bool add_row(struct trace_reader *reader, const json_t *row, struct error *error)
{
    const char *time_key = rows_first_key(row, TIME_KEYS);
    const char *input_key = rows_first_key(row, INPUT_KEYS);
    const char *output_key = rows_first_key(row, OUTPUT_KEYS);
    if (is_own_record(row) && !field_is(row, "status", "ok") &&
        field_is_set(row, "askedoutputtokens"))
        output_key = "askedoutputtokens";
    if (json_is_string(row))
        return FAIL(error,
                    "this is neither a JSON object nor under a CSV header with a trace's columns");
    if (!time_key || !input_key || !output_key)
        return FAIL(error,
                    "no %s; a trace has timestamp, input_length and output_length (Mooncake), "
                    "TIMESTAMP, ContextTokens and GeneratedTokens (Azure), "
                    "Timestamp, Request tokens and Response tokens (BurstGPT), "
                    "or is ttfleet's records",
                    time_key ? "count of tokens" : "time");
    if (reader->count == MAX_ROWS)
        return FAIL(error, "more than the limit of 50,000,000 rows");
    struct entry entry = {.position = (uint32_t)reader->count};
    if (!read_time(reader, row, time_key, &entry, error) ||
        !read_tokens(reader, row, input_key, &entry.input_tokens, error) ||
        !read_tokens(reader, row, output_key, &entry.output_tokens, error) ||
        !read_blocks(reader, row, &entry, error))
        return false;
    reader->entries =
        memory_grow(reader->entries, &reader->capacity, reader->count + 1, sizeof entry);
    reader->entries[reader->count++] = entry;
    return true;
}

static bool read_rows(struct trace_reader *reader, struct error *error)
{
    for (;;) {
        json_t *row = NULL;
        enum line_result result = rows_next(reader->rows, &row, error);
        if (result != LINE_READ)
            return result == LINE_END;
        if (!is_skipped(reader, row) && !add_row(reader, row, error))
            return rows_fail_at_row(reader->rows, error);
    }
}

/* Leaves each entry's true time in time_us[MONTH_FIRST]. Only the gaps matter, so the order may
 * stay unknown if both give the same gaps, as they do within one day. */
static bool resolve_date_order(struct trace_reader *reader, struct error *error)
{
    const struct entry *first = &reader->entries[0];
    int64_t shift_us = first->time_us[DAY_FIRST] - first->time_us[MONTH_FIRST];
    for (size_t i = 0; i < reader->count; i++) {
        struct entry *entry = &reader->entries[i];
        if (reader->order_is_ruled_out[MONTH_FIRST])
            entry->time_us[MONTH_FIRST] = entry->time_us[DAY_FIRST];
        else if (!reader->order_is_ruled_out[DAY_FIRST] &&
                 entry->time_us[DAY_FIRST] - entry->time_us[MONTH_FIRST] != shift_us)
            return FAIL(
                error, "its dates could have the day or the month first; write them as 2024-01-31");
    }
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *first = left;
    const struct entry *second = right;
    if (first->time_us[MONTH_FIRST] != second->time_us[MONTH_FIRST])
        return first->time_us[MONTH_FIRST] < second->time_us[MONTH_FIRST] ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

static bool pack(const struct trace_reader *reader, double speed, struct buffer *packed,
                 struct trace_facts *facts, struct error *error)
{
    int64_t origin_us = reader->entries[0].time_us[MONTH_FIRST];
    int64_t previous_us = 0;
    for (size_t i = 0; i < reader->count; i++) {
        const struct entry *entry = &reader->entries[i];
        double at_us = (double)(entry->time_us[MONTH_FIRST] - origin_us) / speed;
        if (at_us * MICROSECOND_NS > (double)MAX_DURATION_NS)
            return FAIL(error,
                        "it lasts longer than the limit of 366 days; are its times in seconds?");
        struct trace_row row = {
            .gap_us = llround(at_us) - previous_us,
            .input_tokens = entry->input_tokens,
            .output_tokens = entry->output_tokens,
            .blocks = {buffer_text(&reader->blocks) + entry->blocks_offset, entry->block_bytes},
        };
        trace_append_row(packed, &row);
        previous_us += row.gap_us;
    }
    *facts = (struct trace_facts){(int64_t)reader->count, previous_us * MICROSECOND_NS};
    return packed->length <= MAX_ATTACHMENT_BYTES ||
           FAIL(error, "packed, it is over the limit of 512 MiB");
}

static bool sort_and_pack(struct trace_reader *reader, double speed, struct buffer *packed,
                          struct trace_facts *facts, struct error *error)
{
    if (reader->count == 0)
        return FAIL(error, "it holds no request");
    if (!resolve_date_order(reader, error))
        return false;
    qsort(reader->entries, reader->count, sizeof *reader->entries, compare_entries);
    return pack(reader, speed, packed, facts, error);
}

bool trace_file_read(struct text_file *file, double speed, struct buffer *packed,
                     struct trace_facts *facts, struct error *error)
{
    struct trace_reader reader = {.rows = rows_open(file, INPUT_KEYS, error)};
    if (!reader.rows)
        return false;
    reader.style.delimiter = rows_delimiter(reader.rows);
    bool valid =
        read_rows(&reader, error) && (sort_and_pack(&reader, speed, packed, facts, error) ||
                                      FAIL(error, "%s: %s", text_file_name(file), error->text));
    rows_close(reader.rows);
    free(reader.entries);
    buffer_fini(&reader.blocks);
    return valid;
}
