#include "coordinator/cli/commands.h"

#include <string.h>

#include "coordinator/spec/overrides.h"

const struct option_rule STORE_FLAGS[] = {
    {"--db", "FILE", "the store (default: ~/.local/share/ttfleet/ttfleet.db)", NULL, false},
    {0},
};

bool commands_read_spec(struct document *document, const struct options *options,
                        struct error *error)
{
    const char *path = options_operand(options, 0);
    document_init(document);
    if (!path)
        return true;
    if (strstr(path, "://"))
        return FAIL(error, "expected a spec file; a server's address goes after --url");
    struct text_file *file = text_file_open(path, MAX_SPEC_BYTES, error);
    if (!file)
        return false;
    bool read = document_read(document, file, error);
    text_file_close(file);
    return read;
}

bool commands_compile_spec(struct spec *spec, const struct document *written,
                           const struct options *options, struct error *error)
{
    struct document document;
    document_init_copy(&document, written);
    *spec = (struct spec){0};
    bool valid = overrides_apply(&document, options, error) && spec_compile(spec, &document, error);
    json_object_set_new(spec->plan, "preflight",
                        json_boolean(!options_text(options, "--no-preflight")));
    document_fini(&document);
    return valid;
}

bool commands_load_spec(struct spec *spec, const struct options *options, struct error *error)
{
    struct document written;
    *spec = (struct spec){0};
    bool valid = commands_read_spec(&written, options, error) &&
                 commands_compile_spec(spec, &written, options, error);
    document_fini(&written);
    return valid;
}
