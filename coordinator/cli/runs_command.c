/* `ttfleet runs`: lists what is in the store, and removes runs from it. */
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "common/label.h"
#include "common/log.h"
#include "coordinator/api/run_removal_handlers.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/run_table.h"
#include "coordinator/report/terminal.h"

static const struct option_rule RUNS_FLAGS[] = {
    {"--name", "PATTERN", "only the runs of this name, or whose names match, such as 'llama-*'",
     NULL, false},
    {"--search", "TEXT", "only those with this in a name, label or URL, or with this number", NULL,
     false},
    {"--label", "NAME=VALUE", "only those with this label; NAME alone takes any value", NULL, true},
    {"--status", "STATUS",
     "ok, missed, down, no_data, waiting, running, complete, incomplete, failed",
     CHOICES("ok", "missed", "down", "no_data", "waiting", "running", "complete", "incomplete",
             "failed"),
     true},
    {"--from", "TIME", "only those from then on: a date, or how long ago, such as 7d", NULL, false},
    {"--to", "TIME", "only those up to then", NULL, false},
    {"--timezone", "ZONE", "the IANA zone of --from and --to (default UTC)", NULL, false},
    {"--last", "N", "how many of the newest to list (default 50)", NULL, false},
    {"--before", "NUMBER", "only those with a lower number, for the next page", NULL, false},
    {"--steps", NULL, "list a sweep's steps too (the default for json)", NULL, false},
    {"--no-steps", NULL, "list a sweep as one run (the default for the table)", NULL, false},
    {0},
};

/* Each is the API's parameter of the same name. */
static const char *const PLAIN_FILTER_FLAGS[] = {"--search",   "--from",   "--to",
                                                 "--timezone", "--before", NULL};

static const struct api_operation LIST_RUNS = {"GET", "/runs", store_handle_list_runs, false};
static const struct api_operation REMOVE_RUNS = {"DELETE", "/runs/{run}", store_handle_remove_runs,
                                                 false};

static size_t output_columns(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return MAX(size.ws_col, PAGE_COLUMNS);
}

static void print_table(FILE *out, const json_t *answer)
{
    struct arena arena = {0};
    struct run_list list = run_list_from_json(answer, &arena);
    run_table_print(out, &list, output_columns());
    arena_fini(&arena);
}

static void print_removed(FILE *out, const json_t *answer)
{
    struct arena arena = {0};
    struct run_list list = run_list_from_json(answer, &arena);
    run_table_print_removed(out, &list);
    arena_fini(&arena);
}

static bool check_text(const char *what, const char *text, struct error *error)
{
    if (!text[0])
        return FAIL(error, "%s is empty", what);
    return g_utf8_validate(text, -1, NULL) || FAIL(error, "%s is not valid UTF-8", what);
}

/* The API takes an empty filter for none, but here it is more likely a variable that is not set. */
static bool check_texts(const struct options *options, const char *const *flags,
                        struct error *error)
{
    for (const char *const *flag = flags; *flag; flag++) {
        const json_t *texts = options_all(options, *flag);
        for (size_t i = 0; i < json_array_size(texts); i++) {
            if (!check_text(*flag, json_string_value(json_array_get(texts, i)), error))
                return false;
        }
    }
    return true;
}

static bool check_filter_flags(const struct options *options, struct error *error)
{
    int64_t most = 0;
    if (!check_texts(options, CHOICES("--label", "--status"), error) ||
        !check_texts(options, PLAIN_FILTER_FLAGS, error))
        return false;
    if (options_all(options, "--steps") && options_all(options, "--no-steps"))
        return FAIL(error, "give either --steps or --no-steps");
    return options_count(options, "--last", &most, error);
}

static bool set_name(json_t *parameters, const struct options *options, const char *pattern,
                     struct error *error)
{
    const char *name = pattern ? pattern : options_text(options, "--name");
    if (pattern && options_text(options, "--name"))
        return FAIL(error, "give either a pattern or --name");
    /* An empty one has always stood for every name. */
    if (!name || !name[0])
        return true;
    field_set_text(parameters, "name", name);
    return check_text("the name", name, error);
}

static void set_statuses(json_t *parameters, const json_t *texts)
{
    struct buffer words = {0};
    for (size_t i = 0; i < json_array_size(texts); i++)
        buffer_format(&words, "%s%s", i ? "," : "", json_string_value(json_array_get(texts, i)));
    if (words.length > 0)
        field_set_text(parameters, "status", words.data);
    buffer_fini(&words);
}

static void set_filters(json_t *parameters, const struct options *options, bool is_table)
{
    if (options_text(options, "--last"))
        field_set_text(parameters, "limit", options_text(options, "--last"));
    if (options_all(options, "--label"))
        json_object_set(parameters, "label", options_all(options, "--label"));
    set_statuses(parameters, options_all(options, "--status"));
    api_call_copy_flags(parameters, options, PLAIN_FILTER_FLAGS);
    if (options_all(options, "--no-steps") || (is_table && !options_all(options, "--steps")))
        field_set_text(parameters, "steps", "false");
}

/* An older `serve` refuses the parameters that it does not know. So this asks again without them,
 * and takes the answer only if it is from such a one. */
static bool ask_older_serve(const struct options *options, struct exchange *exchange)
{
    struct error unused;
    struct exchange plain = {.parameters =
                                 json_pack("{sO* sO*}", "limit",
                                           json_object_get(exchange->parameters, "limit"), "name",
                                           json_object_get(exchange->parameters, "name"))};
    bool is_older = api_call_once(options, &LIST_RUNS, &plain, &unused) == EXIT_DONE &&
                    run_list_is_from_older_serve(plain.answer);
    if (is_older) {
        json_decref(exchange->answer);
        exchange->answer = json_incref(plain.answer);
    }
    exchange_fini(&plain);
    return is_older;
}

/* It takes a pattern for an exact name, and so finds nothing. */
static bool check_older_answer(const struct options *options, const struct exchange *exchange,
                               struct error *error)
{
    if (strpbrk(field_text(exchange->parameters, "name"), "*?[") &&
        json_array_size(run_list_runs(exchange->answer)) == 0)
        return FAIL(error, "a pattern needs a newer `ttfleet serve`; this one takes exact names");
    const char *cause = "needs a newer `ttfleet serve`";
    return commands_refuse_flags(options, CHOICES("--label", "--status", "--no-steps"), cause,
                                 error) &&
           commands_refuse_flags(options, PLAIN_FILTER_FLAGS, cause, error);
}

static enum exit_status fetch_list(const struct options *options, struct exchange *exchange,
                                   struct error *error)
{
    enum exit_status status = api_call_once(options, &LIST_RUNS, exchange, error);
    if (status == EXIT_USAGE && api_call_url(options) && ask_older_serve(options, exchange))
        status = EXIT_DONE;
    if (status != EXIT_DONE || !run_list_is_from_older_serve(exchange->answer))
        return status;
    return check_older_answer(options, exchange, error) ? EXIT_DONE : EXIT_USAGE;
}

static void note_what_is_left_out(const struct exchange *exchange, bool is_table)
{
    struct arena arena = {0};
    struct run_list list = run_list_from_json(exchange->answer, &arena);
    const char *name = field_text(exchange->parameters, "name");
    fflush(stdout);
    if (is_table && list.next_before)
        log_line("there are older ones; --before %lld lists them", (long long)list.next_before);
    if (is_table && list.count == 0 && name[0] && !strpbrk(name, "*?["))
        log_line("a name must match as a whole; '*%s*' finds those that hold it", name);
    if (list.unjudged > 0)
        log_line("runs left out because they have no status yet: %s; list again to judge more, or "
                 "`ttfleet report` a very large one",
                 label_count((double)list.unjudged).text);
    arena_fini(&arena);
}

static enum exit_status list_runs(const struct options *options, const char *pattern,
                                  struct error *error)
{
    answer_printer *print = api_call_choose_printer(options, print_table, error);
    if (!print || !check_filter_flags(options, error))
        return EXIT_USAGE;
    struct exchange exchange = {.parameters = json_object()};
    set_filters(exchange.parameters, options, print == print_table);
    enum exit_status status = EXIT_USAGE;
    if (set_name(exchange.parameters, options, pattern, error))
        status = fetch_list(options, &exchange, error);
    if (status == EXIT_DONE) {
        print(stdout, exchange.answer);
        note_what_is_left_out(&exchange, print == print_table);
    }
    exchange_fini(&exchange);
    return status;
}

/* The first operand is "rm". */
static bool check_removal(const struct options *options, struct error *error)
{
    size_t count = json_array_size(options->operands) - 1;
    if (count == 0)
        return FAIL(error, "which runs? Give their numbers, `last` or NAME@last");
    if (count > MAX_RUNS_REMOVED)
        return FAIL(error, "more than the limit of %d runs at once", MAX_RUNS_REMOVED);
    for (size_t i = 1; i <= count; i++) {
        if (!check_text("a run's number", options_operand(options, i), error))
            return false;
    }
    for (const struct option_rule *rule = RUNS_FLAGS; rule->flag; rule++) {
        if (options_all(options, rule->flag))
            return FAIL(error, "%s does not go with `runs rm`", rule->flag);
    }
    return true;
}

static enum exit_status remove_runs(const struct options *options, struct error *error)
{
    answer_printer *print = api_call_choose_printer(options, print_removed, error);
    if (!print || !check_removal(options, error))
        return EXIT_USAGE;
    json_t *others = json_array();
    for (size_t i = 2; options_operand(options, i); i++)
        json_array_append_new(others, json_string(options_operand(options, i)));
    struct exchange exchange = {
        .parameters = json_pack("{ss so}", "run", options_operand(options, 1), "runs", others)};
    struct client client;
    enum exit_status status = EXIT_USAGE;
    if (api_call_open(&client, options, error)) {
        enum http_status reply = client_call(&client, &REMOVE_RUNS, &exchange);
        if (reply == HTTP_METHOD_NOT_ALLOWED)
            error_set(&exchange.error, "`runs rm` needs a newer `ttfleet serve`");
        status = api_call_status(reply, &exchange, error);
    }
    if (status == EXIT_DONE)
        print(stdout, exchange.answer);
    client_fini(&client);
    exchange_fini(&exchange);
    return status;
}

static enum exit_status runs(const struct options *options, struct error *error)
{
    const char *action = options_operand(options, 0);
    if (action && text_equals(action, "rm"))
        return remove_runs(options, error);
    size_t first = action && text_equals(action, "list") ? 1 : 0;
    if (!options_operand(options, first + 1))
        return list_runs(options, options_operand(options, first), error);
    error_set(error, "expected `runs [PATTERN]` or `runs rm RUN...`; put a pattern in quotes, so "
                     "that the shell leaves it alone");
    return EXIT_USAGE;
}

const struct command RUNS_COMMAND = {
    .name = "runs",
    .actions = CHOICES("list", "rm"),
    .usage = {.synopsis = "ttfleet runs [list] [PATTERN] | rm RUN...",
              .purpose = "Lists the stored runs, or removes some.\n"
                         "PATTERN is as for --name. A sweep is removed with its steps.",
              .most_operands = SIZE_MAX,
              .tables = {RUNS_FLAGS, TABLE_OR_JSON_FLAGS, STORE_FLAGS, ON_FLAGS}},
    .run = runs,
};
