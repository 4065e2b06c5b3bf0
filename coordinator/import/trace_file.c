#include "coordinator/import/trace_file.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/plan.h"
#include "common/plan/trace.h"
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

struct entry {
    int64_t time_us[DATE_ORDERS];
    int32_t input_tokens;
    int32_t output_tokens;
    uint32_t blocks_at;
    uint32_t block_bytes;
    uint32_t position; /* in the file, which orders equal times */
};

struct reading {
    struct rows *rows;
    struct number_style style;
    struct entry *entries;
    size_t count;
    size_t capacity;
    struct buffer blocks;
    bool order_is_ruled_out[DATE_ORDERS];
    bool has_dates;
    double unit_us;
    char target[NAME_BYTES]; /* of ttfleet's records, only the first target's are replayed */
};

/* For messages. */
static struct label spelled(const json_t *row, const char *key)
{
    struct label label = {""};
    if (json_is_string(json_object_get(row, key)))
        text_clean(label.text, sizeof label.text, field_text(row, key));
    else
        json_dumpb(json_object_get(row, key), label.text, sizeof label.text - 1,
                   JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return label;
}

static bool read_number(struct reading *reading, const json_t *value, bool is_count, double *number)
{
    *number = json_number_value(value);
    if (json_is_string(value))
        return csv_number(json_string_value(value), &reading->style, is_count, number);
    return json_is_number(value);
}

static bool read_tokens(struct reading *reading, const json_t *row, const char *key,
                        int32_t *tokens, struct error *error)
{
    double number = 0;
    if (!read_number(reading, json_object_get(row, key), true, &number) ||
        number != floor(number) || number < 0 || number > MAX_TOKENS)
        return FAIL(error, "%s '%s' is not plainly a whole number of tokens from 0 to 10,000,000",
                    key, spelled(row, key).text);
    *tokens = (int32_t)fmax(1, number);
    return true;
}

/* Mooncake counts milliseconds and the others seconds, unless the first time is plainly a date:
 * Unix time, or a spreadsheet's count of days where Azure has its dates. */
static double unit_us_of(const json_t *row, double first)
{
    if (first >= 1e9)
        return first >= 1e12 ? 1e3 : 1e6;
    if (json_object_get(row, "contexttokens") && first > 40000 && first < 60000)
        return 86400e6;
    return json_object_get(row, "inputlength") ? 1e3 : 1e6;
}

static bool read_time(struct reading *reading, const json_t *row, const char *key,
                      struct entry *entry, struct error *error)
{
    double number = 0;
    struct date date;
    bool is_date = date_parse(field_text(row, key), &date);
    if (!is_date) {
        bool is_number = read_number(reading, json_object_get(row, key), false, &number);
        if (reading->count == 0)
            reading->unit_us = unit_us_of(row, number);
        number *= reading->unit_us;
        if (!is_number || fabs(number) > 1e17)
            return FAIL(error,
                        "%s '%s' is not plainly a number, nor a date with a time such as "
                        "2024-01-31 18:15:46.68",
                        key, spelled(row, key).text);
        date =
            (struct date){.is_valid = {true, true}, .unix_us = {llround(number), llround(number)}};
    }
    if (reading->count > 0 && is_date != reading->has_dates)
        return FAIL(error, "some times are dates and some are numbers");
    reading->has_dates = is_date;
    for (enum date_order order = MONTH_FIRST; order < DATE_ORDERS; order++) {
        entry->time_us[order] = date.unix_us[order];
        reading->order_is_ruled_out[order] |= !date.is_valid[order];
    }
    if (reading->order_is_ruled_out[MONTH_FIRST] && reading->order_is_ruled_out[DAY_FIRST])
        return FAIL(error, "some dates have the day first and some the month");
    return true;
}

static bool read_block_id(struct reading *reading, const json_t *value, uint64_t *id)
{
    if (json_is_integer(value)) {
        *id = (uint64_t)json_integer_value(value);
        return true;
    }
    double number = 0;
    if (!read_number(reading, value, true, &number) || fabs(number) >= 0x1p53 ||
        number != floor(number))
        return false;
    *id = (uint64_t)llround(number);
    return true;
}

static bool read_blocks(struct reading *reading, const json_t *row, struct entry *entry,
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
        valid = read_block_id(reading, json_array_get(list, i), &ids[i]);
    entry->blocks_at = (uint32_t)reading->blocks.length;
    trace_append_blocks(&reading->blocks, ids, count);
    entry->block_bytes = (uint32_t)reading->blocks.length - entry->blocks_at;
    free(ids);
    json_decref(list);
    if (reading->blocks.length > MAX_ATTACHMENT_BYTES)
        return FAIL(error, "the hash_ids so far take more than the limit of 512 MiB");
    return valid || FAIL(error, "hash_ids is not a list of whole numbers");
}

static bool is_own_record(const json_t *row)
{
    return field_is_set(row, "due") && field_is_set(row, "status");
}

/* A request that never got a count of its prompt has no length to replay. */
static bool is_left_out(struct reading *reading, const json_t *row)
{
    if (!is_own_record(row))
        return false;
    if (!reading->target[0])
        text_clean(reading->target, sizeof reading->target, field_text(row, "target"));
    return field_flag(row, "warmup") || strcasecmp(field_text(row, "warmup"), "true") == 0 ||
           !field_is(row, "target", reading->target) || !rows_first_key(row, INPUT_KEYS);
}

static bool add_row(struct reading *reading, const json_t *row, struct error *error)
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
    if (reading->count == MAX_ROWS)
        return FAIL(error, "more than the limit of 50,000,000 rows");
    struct entry entry = {.position = (uint32_t)reading->count};
    if (!read_time(reading, row, time_key, &entry, error) ||
        !read_tokens(reading, row, input_key, &entry.input_tokens, error) ||
        !read_tokens(reading, row, output_key, &entry.output_tokens, error) ||
        !read_blocks(reading, row, &entry, error))
        return false;
    reading->entries =
        memory_grow(reading->entries, &reading->capacity, reading->count + 1, sizeof entry);
    reading->entries[reading->count++] = entry;
    return true;
}

static bool read_rows(struct reading *reading, struct error *error)
{
    for (;;) {
        json_t *row = NULL;
        enum line_result result = rows_next(reading->rows, &row, error);
        if (result != LINE_READ)
            return result == LINE_END;
        if (!is_left_out(reading, row) && !add_row(reading, row, error))
            return rows_blame(reading->rows, error);
    }
}

/* Leaves each time under MONTH_FIRST. Only differences matter, so in one day both orders agree. */
static bool settle_date_order(struct reading *reading, struct error *error)
{
    const struct entry *first = &reading->entries[0];
    int64_t shift_us = first->time_us[DAY_FIRST] - first->time_us[MONTH_FIRST];
    for (size_t i = 0; i < reading->count; i++) {
        struct entry *entry = &reading->entries[i];
        if (reading->order_is_ruled_out[MONTH_FIRST])
            entry->time_us[MONTH_FIRST] = entry->time_us[DAY_FIRST];
        else if (!reading->order_is_ruled_out[DAY_FIRST] &&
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

static bool pack(const struct reading *reading, double speed, struct buffer *packed,
                 struct trace_facts *facts, struct error *error)
{
    int64_t origin_us = reading->entries[0].time_us[MONTH_FIRST];
    int64_t previous_us = 0;
    for (size_t i = 0; i < reading->count; i++) {
        const struct entry *entry = &reading->entries[i];
        double at_us = (double)(entry->time_us[MONTH_FIRST] - origin_us) / speed;
        if (at_us * MICROSECOND_NS > (double)MAX_DURATION_NS)
            return FAIL(error,
                        "it lasts longer than the limit of 366 days; are its times in seconds?");
        struct trace_row row = {
            .gap_us = llround(at_us) - previous_us,
            .input_tokens = entry->input_tokens,
            .output_tokens = entry->output_tokens,
            .blocks = {buffer_text(&reading->blocks) + entry->blocks_at, entry->block_bytes},
        };
        trace_append_row(packed, &row);
        previous_us += row.gap_us;
    }
    *facts = (struct trace_facts){(int64_t)reading->count, previous_us * MICROSECOND_NS};
    return packed->length <= MAX_ATTACHMENT_BYTES ||
           FAIL(error, "packed, it is over the limit of 512 MiB");
}

static bool finish(struct reading *reading, double speed, struct buffer *packed,
                   struct trace_facts *facts, struct error *error)
{
    if (reading->count == 0)
        return FAIL(error, "it holds no request");
    if (!settle_date_order(reading, error))
        return false;
    qsort(reading->entries, reading->count, sizeof *reading->entries, compare_entries);
    return pack(reading, speed, packed, facts, error);
}

bool trace_file_read(struct text_file *file, double speed, struct buffer *packed,
                     struct trace_facts *facts, struct error *error)
{
    struct reading reading = {.rows = rows_open(file, INPUT_KEYS, error)};
    if (!reading.rows)
        return false;
    reading.style.delimiter = rows_delimiter(reading.rows);
    bool valid =
        read_rows(&reading, error) && (finish(&reading, speed, packed, facts, error) ||
                                       FAIL(error, "%s: %s", text_file_name(file), error->text));
    rows_close(reading.rows);
    free(reading.entries);
    buffer_fini(&reading.blocks);
    return valid;
}
