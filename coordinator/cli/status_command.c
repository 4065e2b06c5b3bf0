/* `ttfleet status`: one screen of what is wrong with a `serve` now, and since when. */
#include "common/json_fields.h"
#include "common/label.h"
#include "common/memory.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/terminal.h"

enum {
    LABEL_COLUMNS = 16,
    ENTRIES_ON_ONE_SCREEN = 12
};

static const struct option_rule ALL_FLAGS[] = {
    {"--all", NULL, "list every problem, even past one screen", NULL, false},
    {0},
};

/* Whether they are one target's cells that differ only in their region. */
static bool is_same_outage(const json_t *one, const json_t *other)
{
    static const char *const keys[] = {"kind",  "schedule", "target", "cause",
                                       "since", "run",      "alert"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (!json_equal(json_object_get(one, keys[i]), json_object_get(other, keys[i])))
            return false;
    }
    return field_is_set(one, "target");
}

static void format_circumstances(struct buffer *text, const json_t *problem, double now_s)
{
    if (field_is_set(problem, "since")) {
        double since_s = field_number(problem, "since");
        buffer_format(text, ", for %s (since %s)", label_age(now_s - since_s).text,
                      label_time(since_s).text);
    }
    if (field_is_set(problem, "alert"))
        buffer_format(text, ", alert %s", field_text(problem, "alert"));
}

/* Prints the problem at `first`, with those after it that are the same outage. Gives the index of
 * the next. */
static size_t print_entry(FILE *out, const json_t *problems, size_t first, double now_s)
{
    const json_t *problem = json_array_get(problems, first);
    struct buffer text = {0};
    size_t next = first + 1;
    buffer_append_text(&text, field_text(problem, "subject"));
    for (; is_same_outage(problem, json_array_get(problems, next)); next++)
        buffer_format(&text, ", %s", field_text(json_array_get(problems, next), "region"));
    format_circumstances(&text, problem, now_s);
    terminal_wrapped(out, field_text(problem, "label"), LABEL_COLUMNS, text.data);

    buffer_clear(&text);
    if (field_is_set(problem, "run"))
        buffer_format(&text, "run %lld: ", (long long)field_integer(problem, "run"));
    buffer_append_text(&text, field_text(problem, "cause"));
    terminal_wrapped(out, "", LABEL_COLUMNS, text.data);
    buffer_fini(&text);
    return next;
}

static void print_status(FILE *out, const json_t *status, size_t most_entries)
{
    const json_t *problems = json_object_get(status, "problems");
    size_t count = json_array_size(problems);
    size_t next = 0;
    terminal_wrapped(out, "", 0, field_text(status, "text"));
    fputs(count > 0 ? "\n" : "", out);
    for (size_t entries = 0; next < count && entries < most_entries; entries++)
        next = print_entry(out, problems, next, field_number(status, "at"));
    if (next < count)
        fprintf(out, "\nand %zu more, which --all lists\n", count - next);
}

static void print_one_screen(FILE *out, const json_t *status)
{
    print_status(out, status, ENTRIES_ON_ONE_SCREEN);
}

static void print_all(FILE *out, const json_t *status)
{
    print_status(out, status, SIZE_MAX);
}

static enum exit_status show_status(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"GET", "/status", NULL, true};
    struct exchange exchange = {0};
    answer_printer *print = options_text(options, "--all") ? print_all : print_one_screen;
    enum exit_status status = api_call_to_print(options, &operation, &exchange, print, error);
    if (status == EXIT_DONE && !field_is(exchange.answer, "status", "ok"))
        status = field_is(exchange.answer, "status", "failing") ? EXIT_SLO_MISSED : EXIT_INCOMPLETE;
    exchange_fini(&exchange);
    return status;
}

const struct command STATUS_COMMAND = {
    .name = "status",
    .usage = {.synopsis = "ttfleet status --on URL",
              .purpose = "Says what is wrong with a `serve` and what it measures, and since when.\n"
                         "It exits with 0 if all is well, 3 if something is wrong, 4 if not all is "
                         "known,\nand 1 if `serve` does not answer.",
              .tables = {ALL_FLAGS, TABLE_OR_JSON_FLAGS, ON_FLAGS}},
    .run = show_status,
};
