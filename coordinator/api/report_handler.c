/* The handler that reports on one run. */
#include "common/json_fields.h"
#include "coordinator/api/report_source.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/records_export.h"

static bool write_report(struct snapshot *snapshot, enum output_format format,
                         struct exchange *exchange)
{
    exchange->media_type = FORMATS[format].media_type;
    if (FORMATS[format].lists_records)
        return export_records(exchange->out, snapshot->database, snapshot->run, snapshot->window,
                              format == OUTPUT_CSV ? EXPORT_CSV : EXPORT_JSON_LINES,
                              &exchange->error);
    json_t *summary = report_source_summary(snapshot, &exchange->error);
    if (!summary)
        return false;
    if (format == OUTPUT_JSON)
        exchange->answer = json_incref(summary);
    else
        formats_print_summary(exchange->out, format, summary);
    json_decref(summary);
    return true;
}

enum http_status store_handle_report(const struct store_context *store, struct exchange *exchange)
{
    const json_t *parameters = exchange->parameters;
    enum output_format format = OUTPUT_JSON;
    struct snapshot snapshot;
    if (field_is_set(parameters, "format") &&
        !formats_find(field_text(parameters, "format"), &format, &exchange->error))
        return HTTP_BAD_REQUEST;
    enum http_status reply = report_source_open(&snapshot, store, exchange);
    if (reply == HTTP_OK && !write_report(&snapshot, format, exchange))
        reply = HTTP_INTERNAL_ERROR;
    snapshot_close(&snapshot);
    return reply;
}
