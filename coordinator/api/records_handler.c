#include "coordinator/api/records_handler.h"

#include <string.h>

#include "common/json_fields.h"
#include "coordinator/api/report_source.h"
#include "coordinator/report/records_export.h"
#include "coordinator/store/record_search.h"

enum {
    USUAL_RECORDS_LISTED = 50,
    MAX_RECORDS_LISTED = 1000,
    MAX_SEARCH_BYTES = 320, /* no text of a record is longer */
};

/* A leading minus asks for the largest first. */
static bool read_sort(struct record_query *query, const char *text, struct error *error)
{
    query->is_descending = text[0] == '-';
    const char *name = text[0] ? text + query->is_descending : "start";
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        if (field->kind != FIELD_HISTOGRAM && text_equals(field->exported, name)) {
            query->sort = field;
            return true;
        }
    }
    return FAIL(error, "sort: '%.64s' is not a field of a record, such as start or -ttft_ms", text);
}

static bool read_outcome(struct record_query *query, const char *text, struct error *error)
{
    query->only_failed = text_equals(text, "failed");
    query->only_bad = text_equals(text, "bad");
    query->status = text_index(REQUEST_STATUS_NAMES, text) >= 0 ? text : "";
    return !text[0] || query->only_failed || query->only_bad || query->status[0] ||
           FAIL(error,
                "outcome: '%.64s' is not failed, bad, or a record's status such as ok or timeout",
                text);
}

/* If the parameter is missing or empty, `count` is left as it is. */
static bool read_count(const json_t *parameters, const char *key, int64_t most, int64_t *count,
                       struct error *error)
{
    const char *text = field_text(parameters, key);
    return !text[0] || g_ascii_string_to_signed(text, 10, 0, most, count, NULL) ||
           FAIL(error, "%s: expected a whole number from 0 to %lld, not '%.64s'", key,
                (long long)most, text);
}

static bool read_query(struct record_query *query, const json_t *parameters, struct error *error)
{
    *query = (struct record_query){
        .region = field_text(parameters, "region"),
        .target = field_text(parameters, "target"),
        .search = field_text(parameters, "search"),
        .limit = USUAL_RECORDS_LISTED,
    };
    if (strlen(query->search) > MAX_SEARCH_BYTES)
        return FAIL(error, "search: longer than the limit of %d bytes", MAX_SEARCH_BYTES);
    return read_sort(query, field_text(parameters, "sort"), error) &&
           read_outcome(query, field_text(parameters, "outcome"), error) &&
           read_count(parameters, "limit", MAX_RECORDS_LISTED, &query->limit, error) &&
           read_count(parameters, "offset", INT32_MAX, &query->offset, error);
}

/* The export's own writer keeps every digit of a Unix time, which printed JSON does not. */
static void write_page(struct exchange *exchange, const struct stored_run *run,
                       const struct record_page *page)
{
    exchange->media_type = "application/json";
    fprintf(exchange->out, "{\"total\":%lld,\"records\":", (long long)page->total);
    export_record_array(exchange->out, run, &page->records);
    fputs("}\n", exchange->out);
}

static enum http_status answer(const struct snapshot *snapshot, struct record_query query,
                               struct exchange *exchange)
{
    const struct stored_run *run = snapshot->run;
    if (stored_run_has_steps(run))
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "run %lld is a sweep; give the number of one of its steps",
                       (long long)run->id);
    query.run = run->id;
    query.due_from_us = snapshot->window.from_us;
    query.due_to_us = snapshot->window.to_us;
    struct record_page page = {0};
    bool is_read = record_search(snapshot->database, &query, &page, &exchange->error);
    if (is_read)
        write_page(exchange, run, &page);
    record_list_fini(&page.records);
    return is_read ? HTTP_OK : HTTP_INTERNAL_ERROR;
}

enum http_status store_handle_records(const struct store_context *store, struct exchange *exchange)
{
    struct record_query query;
    if (!read_query(&query, exchange->parameters, &exchange->error))
        return HTTP_BAD_REQUEST;
    struct snapshot snapshot;
    enum http_status reply = report_source_open(&snapshot, store, exchange);
    if (reply == HTTP_OK)
        reply = answer(&snapshot, query, exchange);
    snapshot_close(&snapshot);
    return reply;
}
