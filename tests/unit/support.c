#include "tests/unit/support.h"

#include <math.h>
#include <string.h>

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
