#include "coordinator/import/records_file.h"

#include <math.h>
#include <string.h>

#include "common/histogram.h"
#include "common/json_fields.h"
#include "common/wire/batch.h"
#include "coordinator/import/json_values.h"
#include "coordinator/store/records.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

static const size_t MAX_FILE_BYTES = (size_t)64 << 30;

/* The plan says only what reports need: the targets, and nothing that would raise a finding. */
static const char INSERT_RUN[] =
    "INSERT INTO runs (id, key, name, created_at_us, ended_at_us, spec_json, plan_json)"
    " SELECT 1, 'file', ?1, min(due_us), max(" RECORD_END_SQL "), '{}', json_object("
    "  'from_file', ?1,"
    "  'prompt', json_object('cache', 'full'),"
    "  'load', json_object('arrival', 'closed',"
    "   'stages', json_array(json_object('requests', 1, 'concurrency', 1000000))),"
    "  'targets', (SELECT json_group_array(json_object('name', target, 'timeout_ns', 1))"
    "   FROM (SELECT DISTINCT target FROM records)))"
    " FROM records";

/* The file has Unix times, and the store counts from the run's start. */
static const char SHIFT_TIMES[] =
    "UPDATE records SET due_us = due_us - created_at_us, start_us = start_us - created_at_us"
    " FROM runs WHERE runs.name = ?1";

static const char INSERT_AGENTS[] =
    "INSERT INTO run_agents"
    " (run, process, name, region, state, detail, started, recorded, measured, succeeded)"
    " SELECT 1, region || '/' || coalesce(agent, ''), coalesce(agent, region), region, 'done', ?1,"
    "  count(*), count(*), sum(warmup IS NOT 1), sum(warmup IS NOT 1 AND status = 'ok')"
    " FROM records GROUP BY region, agent ORDER BY region";

static void read_histogram(struct record *record, const json_t *pairs)
{
    struct histogram gaps = {0};
    size_t i = 0;
    const json_t *pair = NULL;
    json_array_foreach (pairs, i, pair) {
        double gap_ms = json_number_value(json_array_get(pair, 0));
        double count = json_number_value(json_array_get(pair, 1));
        if (gap_ms >= 0 && gap_ms < 1e10 && count > 0 && count < INT32_MAX)
            histogram_add_many(&gaps, llround(gap_ms * 1000), llround(count));
    }
    histogram_encode(&gaps, &record->gaps);
    histogram_fini(&gaps);
}

static bool read_field(struct record *record, const struct record_field *field, const json_t *value)
{
    static const double scales[] = {
        [FIELD_COUNT] = 1, [FIELD_FLAG] = 1, [FIELD_DURATION] = 1e3, [FIELD_INSTANT] = 1e6};
    if (field->kind == FIELD_HISTOGRAM) {
        read_histogram(record, value);
        return json_is_array(value);
    }
    if (field->kind == FIELD_TEXT) {
        record_set_text(record, field, json_is_string(value) ? json_string_value(value) : "");
        return json_is_string(value);
    }
    double number = (json_is_true(value) ? 1 : json_number_value(value)) * scales[field->kind];
    bool valid =
        (json_is_number(value) || json_is_boolean(value)) && number >= 0 && number < 0x1p52;
    record_set_number(record, field, valid ? llround(number) : UNKNOWN);
    return valid;
}

static bool read_record(struct record *record, const json_t *row, struct error *error)
{
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        if (field_is_set(row, field->exported) &&
            !read_field(record, field, json_object_get(row, field->exported)))
            return FAIL(error, "%s has the wrong type, or is out of range", field->exported);
    }
    bool lacks_times = record_has_status(record, STATUS_OK) &&
                       (record->ttft_us == UNKNOWN || record->e2e_us == UNKNOWN);
    if (!record->status[0] || !record->region[0] || !record->target[0] ||
        record->due_us == UNKNOWN || record->start_us == UNKNOWN || lacks_times)
        return FAIL(error, "not a record as `--records` writes them");
    return true;
}

/* LINE_READ if the batch is full, and more may follow. */
static enum line_result read_batch(struct json_values *values, struct record_list *batch,
                                   struct error *error)
{
    while (batch->count < BATCH_MAX_RECORDS) {
        json_t *row = NULL;
        enum line_result result = json_values_next(values, &row, error);
        if (result != LINE_READ)
            return result;
        struct record record;
        record_init(&record);
        bool valid = read_record(&record, row, error);
        record_list_add(batch, &record);
        json_decref(row);
        if (!valid) {
            error_set(error, "%s:%zu: %s", text_file_name(values->file), values->first_line,
                      error->text);
            return LINE_FAILED;
        }
    }
    return LINE_READ;
}

static bool load_records(sqlite3 *database, struct json_values *values, struct error *error)
{
    size_t count = 0;
    enum line_result result = LINE_READ;
    while (result == LINE_READ) {
        struct record_list batch = {0};
        result = read_batch(values, &batch, error);
        bool stored = result != LINE_FAILED && records_insert(database, 1, &batch, error);
        count += batch.count;
        record_list_fini(&batch);
        if (!stored)
            return false;
    }
    return count > 0 || FAIL(error, "%s holds no record", text_file_name(values->file));
}

/* A request's id starts with twelve characters that name its run. */
static bool check_one_run(sqlite3 *database, const char *name, struct error *error)
{
    json_t *runs = sql_rows(database,
                            "SELECT DISTINCT substr(request_id, 1, 12) FROM records"
                            " WHERE substr(request_id, 13, 1) = '-' LIMIT 2",
                            NULL, error);
    if (!runs)
        return false;
    size_t count = json_array_size(runs);
    json_decref(runs);
    if (count > 1)
        return FAIL(error,
                    "%s holds several runs, as a sweep's records do; "
                    "export one step with `report RUN --format jsonl`",
                    name);
    return true;
}

static bool describe_run(sqlite3 *database, const char *name, struct error *error)
{
    return sql_run(database, INSERT_RUN, json_pack("[s]", name), error) &&
           sql_run(database, SHIFT_TIMES, json_pack("[s]", name), error) &&
           sql_run(database, INSERT_AGENTS, json_pack("[s]", name), error);
}

sqlite3 *records_file_load(const char *path, struct error *error)
{
    struct json_values values = {.file = text_file_open(path, MAX_FILE_BYTES, error)};
    if (!values.file)
        return NULL;
    char name[NAME_BYTES];
    text_clean(name, sizeof name, basename(path));
    sqlite3 *database = store_open("", STORE_TO_WRITE, error);
    bool loaded = database && sql_run(database, "BEGIN", NULL, error) &&
                  load_records(database, &values, error) && check_one_run(database, name, error) &&
                  describe_run(database, name, error) && sql_run(database, "COMMIT", NULL, error);
    json_values_fini(&values);
    text_file_close(values.file);
    if (loaded)
        return database;
    sqlite3_close(database);
    return NULL;
}
