/* Handlers that say what a spec may hold: its keys, and the presets. */
#include "coordinator/serve/spec_handlers.h"

#include "coordinator/spec/json_schema.h"
#include "coordinator/spec/presets.h"

enum http_status handle_describe_spec(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    exchange->answer = json_schema_of_spec();
    return HTTP_OK;
}

static json_t *describe_preset(const struct preset *preset)
{
    return json_pack("{ss ss ss? so}", "name", preset->name, "purpose", preset->purpose, "caveat",
                     preset->caveat, "spec", preset_read_keys(preset));
}

enum http_status handle_list_presets(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    json_t *presets = json_array();
    for (const char *const *name = preset_names(); *name; name++)
        json_array_append_new(presets, describe_preset(preset_named(*name)));
    exchange->answer = json_pack("{so}", "presets", presets);
    return HTTP_OK;
}
