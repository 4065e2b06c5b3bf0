#include "coordinator/spec/json_reader.h"

#include <stdio.h>
#include <string.h>

/* jansson keeps keys in the order written but not their lines, so the text is walked beside the
 * tree: the next string that a colon follows is always the next key. */
struct key_finder {
    struct document *document;
    const char *name;
    const char *at;
    size_t line;
};

static void find_next_key(struct key_finder *finder)
{
    while (*finder->at) {
        char byte = *finder->at++;
        finder->line += byte == '\n';
        if (byte != '"')
            continue;
        while (*finder->at != '"')
            finder->at += *finder->at == '\\' ? 2 : 1;
        finder->at++;
        if (finder->at[strspn(finder->at, " \t\n")] == ':')
            return;
    }
}

/* Notes the line of each key within the value. False if the value is nested too deep. */
static bool note_lines(struct key_finder *finder, json_t *value, const char *path, int depth)
{
    char inner[PATH_BYTES];
    char where[WHERE_BYTES];
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        find_next_key(finder);
        document_key_path(inner, path, key);
        snprintf(where, sizeof where, "%s:%zu", finder->name, finder->line);
        document_note_origin(finder->document, inner, where, NULL);
        if (!note_lines(finder, member, inner, depth + 1))
            return false;
    }
    json_array_foreach (value, index, member) {
        document_item_path(inner, path, index);
        if (!note_lines(finder, member, inner, depth + 1))
            return false;
    }
    return depth <= MAX_SPEC_DEPTH;
}

json_t *json_reader_read(struct document *document, const char *name, const char *text,
                         struct error *error)
{
    json_error_t problem;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    struct key_finder finder = {document, name, text, 1};
    if (!root) {
        /* jansson quotes the text near the problem, which may be a secret unless it is a name. */
        char *quote = strstr(problem.text, " near ");
        if (quote && json_error_code(&problem) != json_error_duplicate_key)
            *quote = '\0';
        error_set(error, "%s:%d: %s", name, problem.line, problem.text);
    } else if (!note_lines(&finder, root, "", 0)) {
        error_set(error, "%s:%zu: nested deeper than the limit of %d", name, finder.line,
                  MAX_SPEC_DEPTH);
        json_decref(root);
        return NULL;
    }
    return root;
}
