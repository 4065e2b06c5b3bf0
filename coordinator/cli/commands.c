#include "coordinator/cli/commands.h"

#include <string.h>

#include "coordinator/spec/overrides.h"

const struct option_rule STORE_FLAGS[] = {
    {"--db", "FILE", "the store (default: ~/.local/share/ttfleet/ttfleet.db)", NULL, false},
    {0},
};

static bool read_spec_file(struct document *document, const char *path, struct error *error)
{
    if (strstr(path, "://"))
        return FAIL(error, "expected a spec file; a server's address goes after --url");
    struct text_file *file = text_file_open(path, MAX_SPEC_BYTES, error);
    if (!file)
        return false;
    bool read = document_read(document, file, error);
    text_file_close(file);
    return read;
}

bool commands_load_spec(struct spec *spec, const struct options *options, struct error *error)
{
    const char *path = options_operand(options, 0);
    struct document document;
    document_init(&document);
    *spec = (struct spec){0};
    bool valid = (!path || read_spec_file(&document, path, error)) &&
                 overrides_apply(&document, options, error) && spec_compile(spec, &document, error);
    json_object_set_new(spec->plan, "preflight",
                        json_boolean(!options_text(options, "--no-preflight")));
    document_fini(&document);
    return valid;
}
