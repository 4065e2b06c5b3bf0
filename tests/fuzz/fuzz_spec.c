/* A spec file. What compiles must also be a plan that an agent can read. */
#include <stdlib.h>
#include <string.h>

#include "common/plan/plan.h"
#include "coordinator/spec/spec.h"
#include "tests/fuzz/target.h"

/* Keeps the fuzzer from opening this machine's files. */
static bool names_a_file(const json_t *root)
{
    char *text = json_dumps(root, JSON_COMPACT);
    bool found = !text || strstr(text, "file\":") || strstr(text, "\"trace\":");
    free(text);
    return found;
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
    struct text_file *file = text_file_open_bytes("spec", (struct span){(const char *)data, size});
    if (document_read(&document, file, &error) && !names_a_file(document.root))
        compile(&document);
    text_file_close(file);
    document_fini(&document);
    return 0;
}
