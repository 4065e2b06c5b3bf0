#include "tests/unit/support.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "common/histogram.h"

void check_near(const char *what, double got, double want, double tolerance)
{
    if (!(fabs(got - want) <= tolerance))
        fail_msg("%s is %.9g, not %.9g within %g", what, got, want, tolerance);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' does not hold '%s'", text, part);
}

struct record fully_measured_record(void)
{
    struct record record;
    record_init(&record);
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        if (field->kind == FIELD_FLAG)
            record_set_number(&record, field, 0);
        else if (field->kind != FIELD_TEXT && field->kind != FIELD_HISTOGRAM)
            record_set_number(&record, field, 100 * (int64_t)(i + 1));
    }
    record_set_status(&record, STATUS_OK);
    struct histogram gaps = {0};
    histogram_add(&gaps, record.itl_max_us);
    histogram_encode(&gaps, &record.gaps);
    histogram_fini(&gaps);
    return record;
}

bool compile_text(struct spec *spec, const char *text, struct error *error)
{
    struct document document;
    document_init(&document);
    *spec = (struct spec){0};
    struct text_file *file = text_file_open_bytes("spec.yaml", span_of(text));
    bool valid = document_read(&document, file, error) && spec_compile(spec, &document, error);
    text_file_close(file);
    document_fini(&document);
    return valid;
}

void assert_spec_refused(const char *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct spec spec;
    struct error error = {"it was accepted"};
    bool is_accepted = compile_text(&spec, text, &error);
    assert_contains(error.text, cause);
    assert_false(is_accepted);
    spec_fini(&spec);
    g_free(text);
}

void test_fleet_init(struct test_fleet *fleet, const char *text, const char *regions)
{
    static const char *const names[] = {"a", "b", "c"};
    *fleet = (struct test_fleet){.count = strlen(regions)};
    for (size_t i = 0; i < fleet->count; i++)
        fleet->agents[i].region = names[regions[i] - 'a'];
    struct buffer whole = {0};
    struct error error;
    buffer_format(&whole, "target: {url: localhost}\n%s", text);
    if (!compile_text(&fleet->spec, whole.data, &error) ||
        !partition_make(&fleet->spec, fleet->agents, fleet->count, &fleet->plan, &error))
        fail_msg("%s", error.text);
    buffer_fini(&whole);
}

void test_fleet_fini(struct test_fleet *fleet)
{
    plan_fini(&fleet->plan);
    spec_fini(&fleet->spec);
}
