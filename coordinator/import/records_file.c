#include "coordinator/import/records_file.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/wire/batch.h"
#include "coordinator/import/json_values.h"
#include "coordinator/import/record_reader.h"
#include "coordinator/store/imported_run.h"

#define ADVICE "as a sweep's records do; export one with `report RUN --format jsonl`"

static const size_t MAX_FILE_BYTES = (size_t)64 << 30;

struct loader {
    struct json_values values;
    struct imported_run run; /* as the first record has it */
    size_t record_count;
    const char *request_id; /* if not NULL, records of other runs than this request's are skipped */
};

/* Of those that no report can do without; NULL if it has them all. */
static const char *first_missing_key(const struct record *record)
{
    bool is_ok = record_has_status(record, STATUS_OK);
    const struct {
        const char *key;
        bool is_missing;
    } needs[] = {
        {"status", !record->status[0]},
        {"region", !record->region[0]},
        {"target", !record->target[0]},
        {"due", record->due_us == UNKNOWN},
        {"start", record->start_us == UNKNOWN},
        {"ttft_ms", is_ok && record->ttft_us == UNKNOWN && record->inputs == UNKNOWN},
        {"e2e_ms", is_ok && record->e2e_us == UNKNOWN},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(needs); i++) {
        if (needs[i].is_missing)
            return needs[i].key;
    }
    return NULL;
}

static bool read_record(struct record *record, const json_t *row, struct error *error)
{
    if (!record_read_json(record, row, error))
        return false;
    for (char *letter = record->status; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    const char *missing = first_missing_key(record);
    return !missing ||
           FAIL(error, "not a record as `--records` writes them: it has no %s", missing);
}

/* Earlier versions wrote neither key. */
static bool read_run_and_step(struct imported_run *run, const json_t *row, struct error *error)
{
    double id = field_is_set(row, RECORD_KEY_RUN) ? field_or_nan(row, RECORD_KEY_RUN) : 1;
    run->step_value = field_or_nan(row, RECORD_KEY_STEP);
    if (!(id >= 1 && id < 0x1p52 && id == floor(id)))
        return FAIL(error, RECORD_KEY_RUN " is not a run's number");
    run->id = llround(id);
    return !field_is_set(row, RECORD_KEY_STEP) || !isnan(run->step_value) ||
           FAIL(error, RECORD_KEY_STEP " is not a number");
}

static bool check_same_run(const struct imported_run *first, const struct imported_run *run,
                           struct error *error)
{
    bool has_same_step = first->step_value == run->step_value ||
                         (isnan(first->step_value) && isnan(run->step_value));
    if (first->id != run->id)
        return FAIL(error, "the file holds several runs (%lld and %lld), " ADVICE,
                    (long long)first->id, (long long)run->id);
    return has_same_step || FAIL(error, "the file holds several steps, " ADVICE);
}

static bool add_row(struct loader *loader, const json_t *row, struct record_list *batch,
                    struct error *error)
{
    if (loader->request_id &&
        request_ids_differ_in_run(loader->request_id, field_text(row, "request_id")))
        return true;
    struct imported_run run = loader->run;
    struct record record;
    record_init(&record);
    bool valid = read_record(&record, row, error) && read_run_and_step(&run, row, error);
    record_list_add(batch, &record);
    if (loader->record_count++ == 0)
        loader->run = run;
    return valid && check_same_run(&loader->run, &run, error);
}

/* LINE_READ if the batch is full, and more may follow. */
static enum line_result read_batch(struct loader *loader, struct record_list *batch,
                                   struct error *error)
{
    struct json_values *values = &loader->values;
    while (batch->count < BATCH_MAX_RECORDS) {
        json_t *row = NULL;
        enum line_result result = json_values_next(values, &row, error);
        if (result != LINE_READ)
            return result;
        bool valid = add_row(loader, row, batch, error);
        json_decref(row);
        if (!valid) {
            error_set(error, "%s:%zu: %s", text_file_name(values->file), values->first_line,
                      error->text);
            return LINE_FAILED;
        }
    }
    return LINE_READ;
}

static bool load_records(sqlite3 *database, struct loader *loader, struct error *error)
{
    enum line_result result = LINE_READ;
    while (result == LINE_READ) {
        struct record_list batch = {0};
        result = read_batch(loader, &batch, error);
        bool stored =
            result != LINE_FAILED && imported_run_add(database, &loader->run, &batch, error);
        record_list_fini(&batch);
        if (!stored)
            return false;
    }
    const char *file = text_file_name(loader->values.file);
    if (loader->record_count == 0 && loader->request_id)
        return FAIL(error, "%s has no request '%s'", file, loader->request_id);
    return loader->record_count > 0 || FAIL(error, "%s holds no record", file);
}

/* Runs of two stores may have one number, and those of earlier versions have none. */
static bool check_request_ids(sqlite3 *database, const char *name, struct error *error)
{
    bool has_several_runs = false;
    if (!imported_run_has_several_runs(database, &has_several_runs, error))
        return false;
    return !has_several_runs || FAIL(error, "%s holds several runs, " ADVICE, name);
}

sqlite3 *records_file_load_run_of(const char *path, const char *request_id, struct error *error)
{
    char name[NAME_BYTES];
    text_clean(name, sizeof name, basename(path));
    struct loader loader = {
        .values = {.file = text_file_open(path, MAX_FILE_BYTES, error)},
        .run = {.name = name},
        .request_id = request_id,
    };
    if (!loader.values.file)
        return NULL;
    sqlite3 *database = imported_run_begin(error);
    bool loaded = database && load_records(database, &loader, error) &&
                  check_request_ids(database, name, error) &&
                  imported_run_finish(database, &loader.run, error);
    json_values_fini(&loader.values);
    text_file_close(loader.values.file);
    if (loaded)
        return database;
    store_close(database);
    return NULL;
}

sqlite3 *records_file_load(const char *path, struct error *error)
{
    return records_file_load_run_of(path, NULL, error);
}
