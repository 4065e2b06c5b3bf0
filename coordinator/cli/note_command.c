/* `ttfleet note` marks a moment in history, and `ttfleet notes` lists and removes such notes. */
#include <glib.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/api/note_handlers.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/terminal.h"

enum {
    NUMBER_COLUMNS = 6,
    TIME_COLUMNS = 25
};

static const struct option_rule AT_FLAGS[] = {
    {"--at", "TIME", "a date, a time of day, or how long ago, such as 20m (default: now)", NULL,
     false},
    {0},
};

static const struct option_rule PERIOD_FLAGS[] = {
    {"--from", "TIME", "a date, or how long ago, such as 7d", NULL, false},
    {"--to", "TIME", "the same, for the end", NULL, false},
    {0},
};

static const struct option_rule ZONE_FLAGS[] = {
    {"--timezone", "ZONE", "of the times that you give, such as Europe/Madrid (default UTC)", NULL,
     false},
    {0},
};

static void print_note(FILE *out, const json_t *note)
{
    struct buffer label = {0};
    buffer_format(&label, "%-*lld%s", NUMBER_COLUMNS, (long long)field_integer(note, "id"),
                  label_time(field_number(note, "at")).text);
    terminal_wrapped(out, label.data, NUMBER_COLUMNS + TIME_COLUMNS, field_text(note, "text"));
    buffer_fini(&label);
}

static void print_notes(FILE *out, const json_t *listing)
{
    size_t i = 0;
    const json_t *note = NULL;
    fprintf(out, "%-*s%-*stext\n", NUMBER_COLUMNS, "note", TIME_COLUMNS, "at");
    json_array_foreach (json_object_get(listing, "notes"), i, note)
        print_note(out, note);
}

static enum exit_status add_note(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"POST", "/notes", store_handle_add_note, false};
    const char *text = options_operand(options, 0);
    if (text_index(NOTES_COMMAND.actions, text) >= 0) {
        error_set(error, "'%s' is no note's text; did you mean `ttfleet notes %s`?", text, text);
        return EXIT_USAGE;
    }
    if (!g_utf8_validate(text, -1, NULL)) {
        error_set(error, "the note is not valid UTF-8");
        return EXIT_USAGE;
    }
    struct exchange exchange = {.body = json_pack("{ss}", "text", text)};
    api_call_copy_flags(exchange.body, options, CHOICES("--at", "--timezone"));
    enum exit_status status = api_call_to_print(options, &operation, &exchange, print_note, error);
    exchange_fini(&exchange);
    return status;
}

static enum exit_status list_notes(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"GET", "/notes", store_handle_list_notes, true};
    struct exchange exchange = {.parameters = json_object()};
    api_call_copy_flags(exchange.parameters, options, CHOICES("--from", "--to", "--timezone"));
    enum exit_status status = api_call_to_print(options, &operation, &exchange, print_notes, error);
    exchange_fini(&exchange);
    return status;
}

static enum exit_status remove_note(const char *number, const struct options *options,
                                    struct error *error)
{
    static const struct api_operation operation = {"DELETE", "/notes/{note}",
                                                   store_handle_remove_note, false};
    if (!commands_refuse_flags(options, CHOICES("--from", "--to", "--timezone", "--format"),
                               "does not go with `notes rm`", error))
        return EXIT_USAGE;
    struct exchange exchange = {.parameters = json_pack("{ss}", "note", number)};
    enum exit_status status = api_call_once(options, &operation, &exchange, error);
    if (status == EXIT_DONE)
        log_line("removed note %s: %s", number, field_text(exchange.answer, "text"));
    exchange_fini(&exchange);
    return status;
}

static enum exit_status notes(const struct options *options, struct error *error)
{
    const char *action = options_operand(options, 0);
    const char *number = options_operand(options, 1);
    if (!action || (text_equals(action, "list") && !number))
        return list_notes(options, error);
    if (text_equals(action, "rm") && number && number[0])
        return remove_note(number, options, error);
    error_set(error, "expected `notes` or `notes rm NUMBER`; `note TEXT` adds one");
    return EXIT_USAGE;
}

const struct command NOTE_COMMAND = {
    .name = "note",
    .usage = {.synopsis = "ttfleet note TEXT [--at TIME]",
              .purpose = "Marks a moment in history, such as a deploy.\n"
                         "`ttfleet history` shows the notes of the time that it covers.",
              .least_operands = 1,
              .most_operands = 1,
              .tables = {AT_FLAGS, ZONE_FLAGS, TABLE_OR_JSON_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = add_note,
};

const struct command NOTES_COMMAND = {
    .name = "notes",
    .actions = CHOICES("list", "rm"),
    .usage = {.synopsis = "ttfleet notes [list] | rm NUMBER",
              .purpose = "Lists the notes, or removes one.",
              .most_operands = 2,
              .tables = {PERIOD_FLAGS, ZONE_FLAGS, TABLE_OR_JSON_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = notes,
};
