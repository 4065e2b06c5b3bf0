/* A spec file. What compiles must also be a plan that an agent can read. */
#include <stdlib.h>

#include "common/plan/plan.h"
#include "coordinator/schedule/timetable.h"
#include "coordinator/spec/spec.h"
#include "tests/fuzz/target.h"

static void check_next_start_is_ahead(struct document *document)
{
    const int64_t now_us = INT64_C(1800000000000000);
    struct error error;
    struct timetable *timetable = timetable_new(document, now_us, &error);
    if (timetable &&
        timetable_start_of(timetable, "name", timetable_next(timetable, now_us)) <= now_us)
        abort();
    timetable_free(timetable);
}

static void compile(struct document *document)
{
    struct spec spec;
    struct error error;
    if (spec_compile(&spec, document, &error)) {
        struct plan plan;
        if (!plan_init(&plan, spec.plan, &error))
            abort();
        plan_fini(&plan);
    }
    spec_fini(&spec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct document document;
    struct error error;
    document_init(&document);
    document.files = json_object(); /* so that no file on disk is opened */
    struct text_file *file = text_file_open_bytes("spec", (struct span){(const char *)data, size});
    if (document_read(&document, file, &error)) {
        check_next_start_is_ahead(&document);
        compile(&document);
    }
    text_file_close(file);
    document_fini(&document);
    return 0;
}
