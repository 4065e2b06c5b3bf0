#include "coordinator/api/note_handlers.h"

#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/store/notes.h"
#include "coordinator/store/store.h"
#include "coordinator/time/time_input.h"

enum {
    MAX_NOTE_BYTES = 500
};

static json_t *describe_note(const struct note *note)
{
    return json_pack("{sI sf ss}", "id", (json_int_t)note->id, "at", (double)note->at_us / 1e6,
                     "text", note->text);
}

/* Reads the time under `key`, in the zone under "timezone". If there is none, `unix_us` is left as
 * it is. */
static bool read_time(const json_t *fields, const char *key, int64_t *unix_us, struct error *error)
{
    bool has_zone = field_is_set(fields, "timezone");
    struct zone *zone = zone_new(has_zone ? field_text(fields, "timezone") : "UTC", error);
    if (!zone)
        return FAIL(error, "timezone: %s", error->text);
    struct time_input_context context = {.zone = zone,
                                         .now_us = clock_wall_us(),
                                         .looks_back = true,
                                         .is_an_end = text_equals(key, "to")};
    bool valid = !field_is_set(fields, key) ||
                 time_input_parse(field_text(fields, key), context, unix_us, error);
    zone_free(zone);
    return valid || FAIL(error, "%s: %s", key, error->text);
}

enum http_status store_handle_list_notes(const struct store_context *store,
                                         struct exchange *exchange)
{
    struct error *error = &exchange->error;
    int64_t from_us = INT64_MIN;
    int64_t to_us = INT64_MAX;
    if (!read_time(exchange->parameters, "from", &from_us, error) ||
        !read_time(exchange->parameters, "to", &to_us, error))
        return HTTP_BAD_REQUEST;
    sqlite3 *database = store_open(store->store_path, STORE_TO_READ, error);
    GPtrArray *notes = database ? notes_read(database, from_us, to_us, error) : NULL;
    store_close(database);
    if (!notes)
        return HTTP_INTERNAL_ERROR;
    json_t *described = json_array();
    for (guint i = 0; i < notes->len; i++)
        json_array_append_new(described, describe_note(notes->pdata[i]));
    g_ptr_array_unref(notes);
    exchange->answer = json_pack("{so}", "notes", described);
    return HTTP_OK;
}

static const char *const BODY_KEYS[] = {"text", "at", "timezone", NULL};

static bool read_text(const json_t *body, char text[MAX_NOTE_BYTES + 1], struct error *error)
{
    struct span given = span_trimmed(span_of(field_text(body, "text")));
    if (given.length == 0)
        return FAIL(error, "a note needs a text, such as 'deployed build 1.4'");
    if (given.length > MAX_NOTE_BYTES)
        return FAIL(error, "the note is longer than the limit of %d bytes", MAX_NOTE_BYTES);
    char *trimmed = g_strndup(given.data, given.length);
    text_clean(text, MAX_NOTE_BYTES + 1, trimmed);
    g_free(trimmed);
    return span_equals(given, text) ||
           FAIL(error, "a note must be one line of text, without control characters");
}

/* It makes no store: a note in a new one would be in no history, so --on or --db was forgotten. */
static sqlite3 *open_to_change(const struct store_context *store, struct error *error)
{
    if (access(store->store_path, F_OK) == 0)
        return store_open(store->store_path, STORE_TO_WRITE, error);
    error_set(error,
              "there is no store at %s; --on names a `ttfleet serve`, and --db another store",
              store->store_path);
    return NULL;
}

enum http_status store_handle_add_note(const struct store_context *store, struct exchange *exchange)
{
    struct error *error = &exchange->error;
    char text[MAX_NOTE_BYTES + 1];
    struct note note = {.at_us = clock_wall_us(), .text = text};
    if (!exchange_check_text_body(exchange, BODY_KEYS) || !read_text(exchange->body, text, error) ||
        !read_time(exchange->body, "at", &note.at_us, error))
        return HTTP_BAD_REQUEST;
    sqlite3 *database = open_to_change(store, error);
    if (database && notes_add(database, &note, error))
        exchange->answer = describe_note(&note);
    store_close(database);
    return exchange->answer ? HTTP_CREATED : HTTP_INTERNAL_ERROR;
}

enum http_status store_handle_remove_note(const struct store_context *store,
                                          struct exchange *exchange)
{
    const char *number = field_text(exchange->parameters, "note");
    gint64 id = 0;
    if (!g_ascii_string_to_signed(number, 10, 1, INT64_MAX, &id, NULL))
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "'%.64s' is not a note's number; `ttfleet notes` lists them", number);
    sqlite3 *database = open_to_change(store, &exchange->error);
    GPtrArray *removed = database ? notes_remove(database, id, &exchange->error) : NULL;
    store_close(database);
    if (!removed)
        return HTTP_INTERNAL_ERROR;
    if (removed->len > 0)
        exchange->answer = describe_note(removed->pdata[0]);
    g_ptr_array_unref(removed);
    return exchange->answer ? HTTP_OK
                            : DECLINE(exchange, HTTP_NOT_FOUND, "there is no note %s", number);
}
