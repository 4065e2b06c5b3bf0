#include "coordinator/report/records_export.h"

#include <math.h>
#include <string.h>

#include "common/histogram.h"
#include "coordinator/import/record_reader.h"
#include "coordinator/report/escaped_text.h"
#include "coordinator/store/records.h"
#include "coordinator/store/runs.h"

struct sink {
    FILE *out;
    const struct stored_run *run; /* whose records are being written */
    struct window window;
    record_visitor *write;
};

/* From whole microseconds, so that no digit is lost to floating point. */
static void write_number(const struct sink *sink, enum field_kind kind, long long value)
{
    if (kind == FIELD_DURATION)
        fprintf(sink->out, "%lld.%03lld", value / 1000, value % 1000);
    else if (kind == FIELD_INSTANT)
        fprintf(sink->out, "%lld.%06lld", (value + sink->run->origin_us) / 1000000,
                (value + sink->run->origin_us) % 1000000);
    else if (kind == FIELD_FLAG)
        fputs(value ? "true" : "false", sink->out);
    else
        fprintf(sink->out, "%lld", value);
}

/* A record's text holds no control characters. */
static void write_json_text(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static void write_histogram(const struct sink *sink, const struct record *record)
{
    struct histogram gaps = {0};
    histogram_merge_encoded(&gaps, buffer_span(&record->gaps));
    fputc('[', sink->out);
    for (size_t i = 0; i < gaps.length; i++) {
        fputs(i ? ",[" : "[", sink->out);
        write_number(sink, FIELD_DURATION, histogram_bucket_value(&gaps.buckets[i]));
        fprintf(sink->out, ",%lld]", (long long)gaps.buckets[i].count);
    }
    fputc(']', sink->out);
    histogram_fini(&gaps);
}

static bool is_unknown(const struct record *record, const struct record_field *field)
{
    return field->kind == FIELD_TEXT ? !record_text(record, field)[0]
                                     : record_number(record, field) == UNKNOWN;
}

static void write_step(const struct sink *sink, const char *outside_a_sweep)
{
    if (isnan(sink->run->step_value))
        fputs(outside_a_sweep, sink->out);
    else
        fprintf(sink->out, "%.15g", sink->run->step_value);
}

static void write_json_line(void *argument, const struct record *record)
{
    const struct sink *sink = argument;
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        fprintf(sink->out, "%c\"%s\":", i ? ',' : '{', field->exported);
        if (field->kind == FIELD_HISTOGRAM)
            write_histogram(sink, record);
        else if (is_unknown(record, field))
            fputs("null", sink->out);
        else if (field->kind == FIELD_TEXT)
            write_json_text(sink->out, record_text(record, field));
        else
            write_number(sink, field->kind, record_number(record, field));
    }
    fprintf(sink->out,
            ",\"" RECORD_KEY_RUN "\":%lld,\"" RECORD_KEY_STEP "\":", (long long)sink->run->id);
    write_step(sink, "null");
    fputs("}\n", sink->out);
}

static void write_csv_line(void *argument, const struct record *record)
{
    const struct sink *sink = argument;
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        if (field->kind == FIELD_HISTOGRAM)
            continue;
        fputs(i ? "," : "", sink->out);
        if (is_unknown(record, field))
            continue;
        if (field->kind == FIELD_TEXT)
            print_csv_text(sink->out, record_text(record, field));
        else
            write_number(sink, field->kind, record_number(record, field));
    }
    fprintf(sink->out, ",%lld,", (long long)sink->run->id);
    write_step(sink, "");
    fputc('\n', sink->out);
}

static void write_csv_header(FILE *out)
{
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        if (RECORD_FIELDS[i].kind != FIELD_HISTOGRAM)
            fprintf(out, "%s%s", i ? "," : "", RECORD_FIELDS[i].exported);
    }
    fputs("," RECORD_KEY_RUN "," RECORD_KEY_STEP "\n", out);
}

static void write_if_inside(void *argument, const struct record *record)
{
    struct sink *sink = argument;
    if (record->due_us >= sink->window.from_us && record->due_us < sink->window.to_us)
        sink->write(sink, record);
}

static bool export_run(struct sink *sink, sqlite3 *database, const struct stored_run *run,
                       struct error *error)
{
    sink->run = run;
    return records_visit(database, run->id, RECORDS_BY_START, write_if_inside, sink, error);
}

static bool export_steps(struct sink *sink, sqlite3 *database, const struct stored_run *sweep,
                         struct error *error)
{
    GPtrArray *steps = runs_steps_of(database, sweep, error);
    if (!steps)
        return false;
    bool written = true;
    for (size_t i = 0; written && i < steps->len; i++)
        written = export_run(sink, database, steps->pdata[i], error);
    g_ptr_array_unref(steps);
    return written;
}

bool export_records(FILE *out, sqlite3 *database, const struct stored_run *run,
                    struct window window, enum export_format format, struct error *error)
{
    struct sink sink = {out, NULL, window, format == EXPORT_CSV ? write_csv_line : write_json_line};
    if (format == EXPORT_CSV)
        write_csv_header(out);
    return stored_run_has_steps(run) ? export_steps(&sink, database, run, error)
                                     : export_run(&sink, database, run, error);
}

void export_record_array(FILE *out, const struct stored_run *run, const struct record_list *records)
{
    struct sink sink = {.out = out, .run = run};
    fputs("[\n", out);
    for (size_t i = 0; i < records->count; i++) {
        fputs(i ? "," : "", out);
        write_json_line(&sink, &records->items[i]);
    }
    fputc(']', out);
}
