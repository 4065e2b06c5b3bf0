#include "coordinator/spec/input_files.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/import/document_file.h"
#include "coordinator/spec/call_kind.h"

enum {
    MAX_NAMED_COLUMNS = 64
};

static const struct {
    enum spec_key key;
    enum field_role role;
    size_t most_columns;
} FIELDS[] = {
    {KEY_PROMPT_FIELD_PROMPT, ROLE_PROMPT, MAX_NAMED_COLUMNS},
    {KEY_PROMPT_FIELD_SYSTEM, ROLE_SYSTEM, MAX_NAMED_COLUMNS},
    {KEY_PROMPT_FIELD_MEDIA, ROLE_MEDIA, MAX_NAMED_COLUMNS},
    {KEY_PROMPT_FIELD_OUTPUT_TOKENS, ROLE_OUTPUT_TOKENS, 1},
    {KEY_PROMPT_FIELD_EXPECT, ROLE_EXPECT, MAX_NAMED_COLUMNS},
    {KEY_TRACE_FIELD_TIME, ROLE_TIME, 1},
    {KEY_TRACE_FIELD_INPUT_TOKENS, ROLE_INPUT_TOKENS, 1},
    {KEY_TRACE_FIELD_OUTPUT_TOKENS, ROLE_OUTPUT_TOKENS, 1},
    {KEY_TRACE_FIELD_HASH_IDS, ROLE_HASH_IDS, 1},
    {KEY_TRACE_FIELD_PROMPT, ROLE_PROMPT, MAX_NAMED_COLUMNS},
    {KEY_TRACE_FIELD_SYSTEM, ROLE_SYSTEM, 1},
    {KEY_TRACE_FIELD_CONVERSATION, ROLE_CONVERSATION, 1},
};

static bool add_name(json_t *names, const struct section *place)
{
    const char *name = "";
    if (!section_text(place, NULL, &name))
        return false;
    json_array_append_new(names, json_string(name));
    return name[0] || REFUSE(place, NULL, "expected a column's name");
}

/* One name, or a list of them. */
static bool read_names(const struct section *place, enum field_role role, size_t most,
                       json_t *names)
{
    bool is_needed = role == ROLE_PROMPT || role == ROLE_TIME || role == ROLE_INPUT_TOKENS;
    if (!json_is_array(place->value))
        return add_name(names, place);
    if (json_array_size(place->value) > most)
        return REFUSE(place, NULL, "it takes at most %zu column%s", most, most > 1 ? "s" : "");
    for (size_t i = 0; i < json_array_size(place->value); i++) {
        struct section item = section_item(place, i);
        if (!add_name(names, &item))
            return false;
    }
    return json_array_size(names) > 0 || !is_needed ||
           REFUSE(place, NULL, "expected a column's name");
}

bool input_files_read_fields(const struct section *parent, enum spec_key key, json_t *storage,
                             struct named_columns *named)
{
    struct section fields = key_section(parent, key);
    if (!key_check_mapping(&fields, key))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(FIELDS); i++) {
        if (key_definition(FIELDS[i].key)->parent != key || !key_is_set(&fields, FIELDS[i].key))
            continue;
        struct section place = key_section(&fields, FIELDS[i].key);
        json_t *names = json_array();
        json_array_append_new(storage, names);
        named->of_role[FIELDS[i].role] = names;
        if (!read_names(&place, FIELDS[i].role, FIELDS[i].most_columns, names))
            return false;
    }
    return true;
}

struct attachment *input_files_read_prompts(const struct section *prompt, struct text_file *file,
                                            json_t *media_files, struct prompt_facts *facts)
{
    const char *cache = "";
    *facts = (struct prompt_facts){0};
    if (!key_read_text(prompt, KEY_PROMPT_CACHE, &cache))
        return NULL;
    json_t *sent_files = prompt->document->files;
    const char *path = text_file_name(file);
    struct buffer folder = {0};
    buffer_append(&folder, path, (size_t)(basename(path) - path));
    json_t *files = json_incref(sent_files ? sent_files : media_files);
    struct prompt_file_options options = {
        .media = {.folder = sent_files ? NULL : buffer_text(&folder),
                  .files = files ? files : json_object()},
        .keeps_no_prompts = media_files != NULL,
        .removes_cache_marks = text_equals(cache, "none"),
    };
    json_t *storage = json_array();
    struct attachment *prompts = NULL;
    enum call_kind kind = spec_call_kind(prompt->document);
    if (input_files_read_fields(prompt, KEY_PROMPT_FIELDS, storage, &options.named))
        prompts = kind == CALL_GENERATION
                      ? prompt_file_read(file, &options, facts, prompt->error)
                      : document_file_read(file, &options.named, kind == CALL_RERANK, facts,
                                           prompt->error);
    json_decref(storage);
    json_decref(options.media.files);
    buffer_fini(&folder);
    return prompts;
}

static void set_clean_text(json_t *object, const char *key, const char *text)
{
    char clean[PATH_BYTES];
    text_clean(clean, sizeof clean, text);
    field_set_text(object, key, clean);
}

static void add_file(struct spec *spec, const char *path, const char *saved_as,
                     const struct reading *reading)
{
    if (!reading && !saved_as[0])
        return;
    json_t *account = reading ? reading_to_json(reading) : json_object();
    set_clean_text(account, "name", basename(path));
    set_clean_text(account, "saved_as", saved_as);
    if (!field_is_set(spec->plan, "files"))
        json_object_set_new(spec->plan, "files", json_array());
    json_array_append_new(json_object_get(spec->plan, "files"), account);
}

void input_files_note(struct spec *spec, const struct section *parent, enum spec_key key,
                      const struct reading *reading)
{
    struct section place = key_section(parent, key);
    const char *path = "";
    if (key_read_text(parent, key, &path))
        add_file(spec, path, document_saved_as(place.document, place.path), reading);
}

void input_files_note_spec(struct spec *spec, const struct document *document)
{
    add_file(spec, document_where(document, ""), document_saved_as(document, ""), NULL);
}
