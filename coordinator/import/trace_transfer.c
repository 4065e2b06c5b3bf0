#include "coordinator/import/trace_transfer.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/packed_trace.h"
#include "common/wire/message.h"

#define OPENING "ttfleet-packed-trace "
#define CSV_HEADER "timestamp,input_length,output_length,hash_ids\n"

enum {
    VERSION = 1,
    MOST_CSV_BYTES = 60 * 1024 * 1024
};

static void append_base64_line(struct buffer *text, struct span bytes)
{
    char *encoded = g_base64_encode((const unsigned char *)bytes.data, bytes.length);
    buffer_append_text(text, encoded);
    buffer_append_byte(text, '\n');
    g_free(encoded);
}

static void append_csv_row(struct buffer *csv, int64_t time_us, const struct trace_row *row)
{
    buffer_format(csv, "%" PRId64 ".%03d,%" PRId64 ",%" PRId64 ",", time_us / 1000,
                  (int)(time_us % 1000), row->input_tokens, row->output_tokens);
    struct block_cursor blocks = {.runs = row->blocks};
    const char *separator = "\"[";
    for (uint64_t id = 0; trace_take_block(&blocks, &id); separator = ",")
        buffer_format(csv, "%s%" PRId64, separator, (int64_t)id);
    buffer_append_text(csv, row->blocks.length > 0 ? "]\"\n" : "\n");
}

/* False if release 0.1.0 could not replay it, or not be sent it. */
static bool write_csv(struct span packed, const struct trace_facts *facts, struct buffer *csv)
{
    if (facts->scripts.conversations > 0 || facts->block_tokens != TRACE_BLOCK_TOKENS)
        return false;
    buffer_append_text(csv, CSV_HEADER);
    struct trace_row row;
    for (int64_t time_us = 0; csv->length <= MOST_CSV_BYTES && trace_take_row(&packed, &row);) {
        time_us += row.gap_us;
        append_csv_row(csv, time_us, &row);
    }
    return csv->length <= MOST_CSV_BYTES;
}

static void write_compressed(struct span packed, struct buffer *text)
{
    uLongf length = compressBound(packed.length);
    char *bytes = memory_new(length, 1);
    if (compress((Bytef *)bytes, &length, (const Bytef *)packed.data, packed.length) != Z_OK)
        memory_checked(NULL);
    append_base64_line(text, (struct span){bytes, length});
    free(bytes);
}

static json_t *describe(struct span packed, const struct trace_facts *facts)
{
    json_t *header =
        json_pack("{si so}", "version", VERSION, "reading", reading_to_json(&facts->reading));
    field_set_integer(header, "bytes", (int64_t)packed.length);
    field_set_integer(header, "block_tokens", facts->block_tokens);
    field_set_integer(header, "rows_without_length", facts->rows_without_length);
    field_set_flag(header, "has_scripts", facts->scripts.conversations > 0);
    field_set_flag(header, "has_start_times", facts->scripts.has_start_times);
    field_set_flag(header, "shares_blocks", facts->scripts.shares_blocks);
    field_set_flag(header, "is_log", facts->scripts.is_log);
    return header;
}

void trace_transfer_write(struct span packed, const struct trace_facts *facts, struct buffer *text)
{
    struct buffer csv = {0};
    struct buffer line = {0};
    json_t *header = describe(packed, facts);
    bool is_csv = write_csv(packed, facts, &csv);
    field_set_flag(header, "is_csv", is_csv);
    buffer_append_json(&line, header);
    buffer_append_text(text, OPENING);
    append_base64_line(text, buffer_span(&line));
    if (is_csv)
        buffer_append(text, csv.data, csv.length);
    else
        write_compressed(packed, text);
    json_decref(header);
    buffer_fini(&line);
    buffer_fini(&csv);
}

bool trace_transfer_opens(struct span start)
{
    return start.length >= strlen(OPENING) && memcmp(start.data, OPENING, strlen(OPENING)) == 0;
}

static json_t *read_header(struct text_file *file, struct error *error)
{
    struct span line;
    if (text_file_next(file, &line, error) != LINE_READ)
        return NULL;
    size_t length = 0;
    char *text = (char *)g_base64_decode(line.data + strlen(OPENING), &length);
    json_t *header = json_loadb(text, length, 0, NULL);
    g_free(text);
    if (field_integer(header, "version") == VERSION)
        return header;
    json_decref(header);
    error_set(error, "it is damaged, or was packed by a later version of ttfleet");
    return NULL;
}

static bool unpack_csv(struct span text, struct buffer *packed, struct error *error)
{
    if (!text_starts_with(text.data, CSV_HEADER))
        return FAIL(error, "its rows have no header");
    struct text_file *file = text_file_open_bytes("its rows", text);
    struct trace_options options = {.speed = 1, .time_unit = "ms", .default_output_tokens = 1};
    struct trace_facts facts;
    bool valid = trace_file_read(file, &options, packed, &facts, error);
    reading_fini(&facts.reading);
    text_file_close(file);
    return valid;
}

static bool unpack_compressed(struct span text, int64_t bytes, struct buffer *packed,
                              struct error *error)
{
    if (bytes <= 0 || bytes > MAX_ATTACHMENT_BYTES)
        return FAIL(error, "it is empty, or over the limit of 512 MiB");
    size_t compressed_bytes = 0;
    Bytef *compressed = g_base64_decode(text.data, &compressed_bytes);
    uLongf length = (uLongf)bytes;
    buffer_reserve(packed, length);
    int status = uncompress((Bytef *)packed->data, &length, compressed, compressed_bytes);
    g_free(compressed);
    if (status != Z_OK || length != (uLongf)bytes)
        return FAIL(error, "its data is damaged");
    packed->length = length;
    packed->data[length] = '\0';
    return true;
}

/* No prompt has more blocks than the most tokens. */
static bool are_valid_blocks(struct span blocks)
{
    uint64_t first = 0;
    uint64_t count = 0;
    for (uint64_t room = MAX_TOKENS; blocks.length > 0; room -= count) {
        if (!span_take_varint(&blocks, &first) || !span_take_varint(&blocks, &count) ||
            count > room)
            return false;
    }
    return true;
}

static bool copy_rows(struct span rows, double speed, struct buffer *packed,
                      struct trace_facts *facts, struct error *error)
{
    const double longest_us = (double)MAX_DURATION_NS / MICROSECOND_NS;
    int64_t time_us = 0;
    int64_t due_us = 0;
    while (rows.length > 0) {
        struct trace_row row;
        if (!trace_take_row(&rows, &row) || !are_valid_blocks(row.blocks) ||
            row.input_tokens == 0 || row.output_tokens == 0)
            return FAIL(error, "row %" PRId64 " is damaged", facts->rows + 1);
        time_us += row.gap_us;
        if ((double)time_us > longest_us || (double)time_us / speed > longest_us)
            return FAIL(error, "it lasts longer than the limit of 366 days");
        row.gap_us = llround((double)time_us / speed) - due_us;
        due_us += row.gap_us;
        trace_append_row(packed, &row);
        facts->rows++;
    }
    facts->span_ns = due_us * MICROSECOND_NS;
    return true;
}

/* `counts` has the number of messages in each request so far, and gets this one's. */
static bool is_valid_content(const struct scripted_request *request, int64_t *counts, int64_t place)
{
    if (request->content.length == 0)
        return request->input_tokens > 0;
    json_t *content = json_loadb(request->content.data, request->content.length, 0, NULL);
    const json_t *messages = json_object_get(content, "messages");
    const json_t *system = json_object_get(content, "system");
    const json_t *fields = json_object_get(content, "fields");
    int64_t kept = field_integer(content, "kept");
    bool valid = json_is_object(content) && kept >= 0 &&
                 kept <= (request->continues == CONTINUES_NONE ? 0 : counts[request->continues]) &&
                 (!system || json_is_string(system)) && (!fields || json_is_object(fields));
    for (size_t i = 0; i < json_array_size(messages); i++)
        valid &= field_text(json_array_get(messages, i), "role")[0] != '\0';
    counts[place] = kept + (int64_t)json_array_size(messages);
    json_decref(content);
    return valid && counts[place] > 0;
}

static bool copy_requests(struct conversation_script *script, struct script_writer *writer,
                          struct error *error)
{
    int64_t *message_counts = memory_new((size_t)script->request_count, sizeof *message_counts);
    bool valid = true;
    for (int64_t place = 0; valid && place < script->request_count; place++) {
        struct scripted_request request;
        if (script_take_request(&script->requests, place, &request) &&
            are_valid_blocks(request.blocks) && is_valid_content(&request, message_counts, place))
            valid = script_writer_add(writer, &request, error);
        else
            valid = FAIL(error, "a request of conversation %" PRId64 " is damaged",
                         writer->facts->conversations + 1);
    }
    free(message_counts);
    return valid;
}

static bool copy_script(struct span *scripts, struct script_writer *writer, struct error *error)
{
    struct conversation_script script;
    if (!script_take(scripts, &script))
        return FAIL(error, "conversation %" PRId64 " is damaged", writer->facts->conversations + 1);
    char *given_name = memory_checked(strndup(script.name.data, script.name.length));
    char name[4 * NAME_BYTES];
    text_clean(name, sizeof name, given_name);
    free(given_name);
    return copy_requests(&script, writer, error) &&
           script_writer_end_conversation(writer, span_of(name), writer->start_us + script.gap_us,
                                          error);
}

static bool copy_scripts(struct span scripts, double speed, struct buffer *packed,
                         struct trace_facts *facts, struct error *error)
{
    struct script_writer writer = {.speed = speed, .packed = packed, .facts = &facts->scripts};
    bool valid = true;
    while (valid && scripts.length > 0)
        valid = copy_script(&scripts, &writer, error);
    script_writer_fini(&writer);
    facts->rows = facts->scripts.requests;
    facts->span_ns = facts->scripts.span_ns;
    facts->rows_without_length = facts->scripts.requests_without_length;
    return valid;
}

static bool restore(const json_t *header, struct span sent, double speed, struct buffer *packed,
                    struct trace_facts *facts, struct error *error)
{
    reading_from_json(&facts->reading, json_object_get(header, "reading"));
    facts->block_tokens = field_integer(header, "block_tokens");
    if (facts->block_tokens < 1 || facts->block_tokens > MAX_TOKENS)
        return FAIL(error, "its block size is out of range");
    if (field_flag(header, "has_scripts")) {
        facts->scripts.has_start_times = field_flag(header, "has_start_times");
        facts->scripts.shares_blocks = field_flag(header, "shares_blocks");
        facts->scripts.is_log = field_flag(header, "is_log");
        return copy_scripts(sent, speed, packed, facts, error);
    }
    bool valid = copy_rows(sent, speed, packed, facts, error);
    facts->rows_without_length =
        least(facts->rows, greatest(0, field_integer(header, "rows_without_length")));
    return valid;
}

static bool unpack(struct text_file *file, const json_t *header, struct buffer *sent,
                   struct error *error)
{
    struct buffer text = {0};
    bool valid = text_file_read_rest(file, &text, error);
    struct span rest = {buffer_text(&text), text.length};
    if (valid && field_flag(header, "is_csv"))
        valid = unpack_csv(rest, sent, error);
    else if (valid)
        valid = unpack_compressed(rest, field_integer(header, "bytes"), sent, error);
    buffer_fini(&text);
    return valid;
}

bool trace_transfer_read(struct text_file *file, const struct trace_options *options,
                         struct buffer *packed, struct trace_facts *facts, struct error *error)
{
    struct buffer sent = {0};
    json_t *header = read_header(file, error);
    bool valid = header && unpack(file, header, &sent, error) &&
                 restore(header, buffer_span(&sent), options->speed, packed, facts, error);
    json_decref(header);
    buffer_fini(&sent);
    return valid || FAIL(error, "%s, a packed trace: %s", text_file_name(file), error->text);
}
