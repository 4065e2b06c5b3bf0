#include "coordinator/import/conversation_trace.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/memory.h"
#include "coordinator/import/json_values.h"
#include "coordinator/import/trace_columns.h"
#include "coordinator/import/weka_trace.h"

enum {
    PEEKED_OBJECTS = 2, /* MLPerf's first line may describe the file */
    PEEKED_WEKA_BYTES = 4096,
    NAMED_OTHER_FILES = 3,
};

struct conversation_format {
    const char *name;
    const char *keys[4]; /* its rows have all of these; NULL-terminated */
    bool (*read)(struct conversation_reader *reader, struct text_file *file);
    bool has_timestamps;
    bool has_messages; /* and so no blocks */
};

static bool read_weka_file(struct conversation_reader *reader, struct text_file *file)
{
    struct weka_trace trace = {.reader = reader};
    bool valid = weka_trace_read(&trace, file);
    weka_trace_finish(&trace);
    weka_trace_fini(&trace);
    return valid;
}

static const struct conversation_format WEKA = {
    .name = "WEKA",
    .read = read_weka_file,
};
static const struct conversation_format TRACELAB = {
    .name = "TraceLab",
    .keys = {"session_id", "round_index", "input_tokens_total"},
    .read = tracelab_trace_read,
};
static const struct conversation_format BAILIAN = {
    .name = "Qwen-Bailian",
    .keys = {"chat_id", "parent_chat_id", "input_length"},
    .read = bailian_trace_read,
    .has_timestamps = true,
};
static const struct conversation_format MLPERF = {
    .name = "MLPerf agentic",
    .keys = {"conversation_id", "turn", "role"},
    .read = mlperf_trace_read,
    .has_messages = true,
};

static bool contains(struct span text, const char *part)
{
    return memmem(text.data, text.length, part, strlen(part)) != NULL;
}

static bool is_weka(struct span start)
{
    struct span head = {start.data,
                        start.length < PEEKED_WEKA_BYTES ? start.length : PEEKED_WEKA_BYTES};
    json_t *keys = json_values_peek_keys(head, 1);
    bool has_requests = json_object_get(keys, "requests") != NULL;
    bool found =
        json_object_get(keys, "hash_id_scope") ||
        (has_requests && (json_object_get(keys, "block_size") || contains(start, "\"in\"")));
    json_decref(keys);
    return found;
}

static bool has_keys(const json_t *keys, const struct conversation_format *format)
{
    for (const char *const *key = format->keys; *key; key++) {
        if (!json_object_get(keys, *key))
            return false;
    }
    return true;
}

/* Of these formats, only Bailian's is flat enough to be saved as a table. */
static bool is_bailian_table(struct span start)
{
    const char *end = memchr(start.data, '\n', start.length);
    struct span header = {start.data, end ? (size_t)(end - start.data) : start.length};
    return !contains(header, "{") && contains(header, "parent_chat_id") &&
           contains(header, "input_length");
}

static const struct conversation_format *format_with_keys(struct span start, json_t *keys)
{
    if (is_bailian_table(start) || has_keys(keys, &BAILIAN))
        return &BAILIAN;
    if (trace_columns_are_usual(keys))
        return NULL;
    if (is_weka(start))
        return &WEKA;
    if (has_keys(keys, &TRACELAB))
        return &TRACELAB;
    return has_keys(keys, &MLPERF) ? &MLPERF : NULL;
}

bool conversation_trace_detect(struct text_file *file, const struct conversation_format **format,
                               struct error *error)
{
    struct span start;
    if (!text_file_peek(file, &start, error))
        return false;
    json_t *keys = json_values_peek_keys(start, PEEKED_OBJECTS);
    *format = format_with_keys(start, keys);
    json_decref(keys);
    return true;
}

static bool check_options(const struct conversation_format *format,
                          const struct trace_options *options, struct error *error)
{
    const char *name = format->name;
    if (options->from.is_set && !format->has_timestamps)
        return FAIL(error,
                    "`from` needs conversations with start times, and those of a %s trace have "
                    "none; `start: middle` begins within them",
                    name);
    if (options->time_unit && !format->has_timestamps)
        return FAIL(error, "the times of a %s trace have a fixed unit; leave `time_unit` out",
                    name);
    if (options->sends_content && !format->has_messages)
        return FAIL(error, "a %s trace holds no text; leave `content` out", name);
    if (options->forbids_content && format->has_messages)
        return FAIL(error,
                    "`content` is false, but an %s trace has no lengths, so it can be replayed "
                    "only with its text",
                    name);
    if (options->block_tokens > 0 && format->has_messages)
        return FAIL(error, "an %s trace has messages and no blocks; leave `block_size` out", name);
    return true;
}

static struct conversation_reader make_reader(const struct trace_options *options,
                                              struct buffer *packed, struct trace_facts *facts,
                                              struct error *error)
{
    *facts = (struct trace_facts){0};
    return (struct conversation_reader){
        .options = options,
        .facts = facts,
        .writer = {.speed = options->speed,
                   .max_idle_ns = options->max_idle_ns,
                   .packed = packed,
                   .facts = &facts->scripts},
        .error = error,
    };
}

static bool fail_in(const char *path, struct error *error)
{
    return FAIL(error, "%s: %s", path, error->text);
}

/* The counts come before the reader's own remarks. */
static bool finish(const struct conversation_reader *reader,
                   const struct conversation_format *format)
{
    struct trace_facts *facts = reader->facts;
    json_t *remarks = facts->reading.remarks;
    facts->reading.remarks = NULL;
    bool valid = script_writer_finish(&reader->writer, &facts->reading, reader->error);
    json_array_extend(facts->reading.remarks, remarks);
    json_decref(remarks);
    facts->reading.format = format->name;
    facts->rows = facts->scripts.requests;
    facts->span_ns = facts->scripts.span_ns;
    facts->rows_without_length = facts->scripts.requests_without_length;
    return valid;
}

bool conversation_trace_read(const struct conversation_format *format, struct text_file *file,
                             const struct trace_options *options, struct buffer *packed,
                             struct trace_facts *facts, struct error *error)
{
    struct conversation_reader reader = make_reader(options, packed, facts, error);
    const char *path = text_file_name(file);
    bool valid = (check_options(format, options, error) || fail_in(path, error)) &&
                 format->read(&reader, file) && (finish(&reader, format) || fail_in(path, error));
    script_writer_fini(&reader.writer);
    return valid;
}

struct folder {
    struct weka_trace trace;
    int64_t read_files;
    int64_t other_files;
    struct buffer other_names; /* the first few */
};

static void pass_over(struct folder *folder, const char *path)
{
    if (folder->other_files++ < NAMED_OTHER_FILES)
        buffer_format(&folder->other_names, "%s%.50s", folder->other_names.length ? ", " : "",
                      basename(path));
}

/* A session that was cut short may end before the keys that it is known by. */
static bool opens_with_json(struct text_file *file, struct error *error)
{
    struct json_values values = {.file = file, .is_log = true};
    json_t *value = NULL;
    enum line_result result = json_values_next(&values, &value, error);
    bool is_empty = result == LINE_END && text_file_line_number(file) == 0;
    json_decref(value);
    json_values_fini(&values);
    return is_empty ? FAIL(error, "%s: it is empty", text_file_name(file)) : result != LINE_FAILED;
}

/* A file that is named as JSON and cannot be read is an error, since it may be a damaged session.
 * A name that starts with a dot is that of some program's own file. */
static bool read_folder_entry(struct folder *folder, const char *path)
{
    struct error *error = folder->trace.reader->error;
    struct stat status;
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    if (is_special || basename(path)[0] == '.') {
        pass_over(folder, path);
        return true;
    }
    struct span start;
    struct text_file *file = text_file_open(path, MAX_TRACE_FILE_BYTES, error);
    bool is_text = file && text_file_peek(file, &start, error);
    bool valid = true;
    if (is_text && is_weka(start)) {
        folder->read_files++;
        valid = weka_trace_read(&folder->trace, file);
    } else {
        if (rows_format_by_extension(path) == ROWS_JSON)
            valid = is_text && opens_with_json(file, error);
        pass_over(folder, path);
    }
    text_file_close(file);
    return valid;
}

static int is_in_folder(const struct dirent *entry)
{
    return !text_equals(entry->d_name, ".") && !text_equals(entry->d_name, "..");
}

/* By bytes, so that the order is the same in every locale. */
static int compare_names(const struct dirent **first, const struct dirent **second)
{
    return strcmp((*first)->d_name, (*second)->d_name);
}

static bool read_folder_entries(struct folder *folder, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_in_folder, compare_names);
    if (count < 0)
        return FAIL(folder->trace.reader->error, "cannot read %s: %s", path, strerror(errno));
    bool valid = true;
    for (int i = 0; i < count; i++) {
        struct buffer entry_path = {0};
        buffer_format(&entry_path, "%s/%s", path, entries[i]->d_name);
        valid = valid && read_folder_entry(folder, entry_path.data);
        buffer_fini(&entry_path);
        free(entries[i]);
    }
    free((void *)entries);
    return valid;
}

static bool finish_folder(struct folder *folder)
{
    struct conversation_reader *reader = folder->trace.reader;
    struct reading *reading = &reader->facts->reading;
    if (folder->read_files == 0)
        return FAIL(reader->error,
                    "this folder has no WEKA trace; name a trace of another format by its file");
    reading_remark_count(reading, "files", folder->read_files);
    if (folder->other_files > NAMED_OTHER_FILES)
        buffer_format(&folder->other_names, " and %s more",
                      label_count((double)(folder->other_files - NAMED_OTHER_FILES)).text);
    if (folder->other_files > 0)
        reading_remark(reading, "passed over, as no WEKA trace: %s", folder->other_names.data);
    weka_trace_finish(&folder->trace);
    return finish(reader, &WEKA);
}

bool conversation_trace_read_folder(const char *path, const struct trace_options *options,
                                    struct buffer *packed, struct trace_facts *facts,
                                    struct error *error)
{
    struct conversation_reader reader = make_reader(options, packed, facts, error);
    struct folder folder = {.trace = {.reader = &reader}};
    bool valid = (check_options(&WEKA, options, error) || fail_in(path, error)) &&
                 read_folder_entries(&folder, path) &&
                 (finish_folder(&folder) || fail_in(path, error));
    buffer_fini(&folder.other_names);
    weka_trace_fini(&folder.trace);
    script_writer_fini(&reader.writer);
    return valid;
}
