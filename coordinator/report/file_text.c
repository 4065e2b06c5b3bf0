#include "coordinator/report/file_text.h"

#include "common/json_fields.h"
#include "coordinator/import/reading.h"

enum {
    NAMES_SPELLED_OUT = 16
};

static const char *const ROLE_PHRASES[ROLE_COUNT] = {
    [ROLE_TIME] = "time from",
    [ROLE_PROMPT] = "prompt from",
    [ROLE_SYSTEM] = "system prompt from",
    [ROLE_MEDIA] = "images or audio from",
    [ROLE_REQUEST_FIELDS] = "request fields from",
    [ROLE_INPUT_TOKENS] = "prompt length from",
    [ROLE_OUTPUT_TOKENS] = "output limit from",
    [ROLE_HASH_IDS] = "shared prefixes from",
    [ROLE_CONVERSATION] = "conversation from",
    [ROLE_EXPECT] = "expected text from",
    [ROLE_UNUSED] = "not used:",
};

/* Why the plan has no use for the fields of that role, or NULL if it has. */
static const char *reason_to_ignore(const struct plan *plan, enum field_role role)
{
    if (role == ROLE_INPUT_TOKENS && plan->prompt.tokens)
        return "the spec sets the prompt's length";
    if (role == ROLE_OUTPUT_TOKENS && plan->output.tokens)
        return "the spec sets the output limit";
    return role == ROLE_HASH_IDS && plan->prompt.cache == CACHE_NONE ? "`cache` is none" : NULL;
}

static void describe_role(struct buffer *text, const struct plan *plan, enum field_role role,
                          const json_t *names)
{
    const char *reason = reason_to_ignore(plan, role);
    if (reason)
        buffer_format(text, "; not used, since %s:", reason);
    else
        buffer_format(text, "; %s", ROLE_PHRASES[role]);
    for (size_t i = 0; i < json_array_size(names) && i < NAMES_SPELLED_OUT; i++) {
        const char *name = json_string_value(json_array_get(names, i));
        buffer_format(text, "%s %s", i ? "," : "", name ? name : "");
    }
    if (json_array_size(names) > NAMES_SPELLED_OUT)
        buffer_format(text, " and %zu more", json_array_size(names) - NAMES_SPELLED_OUT);
}

static void describe_file(struct buffer *text, const struct plan *plan, const json_t *file)
{
    const char *format = field_text(file, "format");
    const char *saved_as = field_text(file, "saved_as");
    buffer_format(text, "%s: %s%s%s", field_text(file, "name"), format,
                  format[0] && saved_as[0] ? ", " : "", saved_as);
    size_t i = 0;
    const json_t *remark = NULL;
    json_array_foreach (json_object_get(file, "remarks"), i, remark) {
        if (json_is_string(remark))
            buffer_format(text, "; %s", json_string_value(remark));
    }
    for (enum field_role role = 0; role < ROLE_COUNT; role++) {
        if (field_is_set(file, FIELD_ROLE_NAMES[role]))
            describe_role(text, plan, role, json_object_get(file, FIELD_ROLE_NAMES[role]));
    }
}

void file_text_describe(struct entry_list *entries, const struct plan *plan)
{
    size_t i = 0;
    const json_t *file = NULL;
    json_array_foreach (json_object_get(plan->document, "files"), i, file)
        describe_file(entry_list_add(entries, "File"), plan, file);
}
