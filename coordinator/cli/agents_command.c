/* `ttfleet agents`: lists the agents of a `serve`: those that are connected, and those that left.
 */
#include "common/json_fields.h"
#include "common/label.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/terminal.h"

enum {
    NAME_COLUMNS = 18,
    VERSION_COLUMNS = 10,
    ZONE_COLUMNS = 21,
    TIME_COLUMNS = 25
};

static const char *text_or_dash(const json_t *agent, const char *key)
{
    return field_is_set(agent, key) ? field_text(agent, key) : "-";
}

/* The columns that both tables begin with. */
static void print_first_headings(FILE *out, const char *title)
{
    fprintf(out, "%-*s%-*s%-*s%-*s", NAME_COLUMNS, title, NAME_COLUMNS, "region", VERSION_COLUMNS,
            "version", TIME_COLUMNS, "last seen");
}

/* An older `serve` gives no version, and no time for a connected agent. */
static void print_first_columns(FILE *out, const json_t *agent)
{
    bool has_time = field_is_set(agent, "last_seen_at");
    terminal_column(out, field_text(agent, "name"), NAME_COLUMNS);
    terminal_column(out, field_text(agent, "region"), NAME_COLUMNS);
    terminal_column(out, text_or_dash(agent, "version"), VERSION_COLUMNS);
    terminal_column(out, has_time ? label_time(field_number(agent, "last_seen_at")).text : "-",
                    TIME_COLUMNS);
}

static void print_departed(FILE *out, const json_t *departed)
{
    size_t i = 0;
    const json_t *agent = NULL;
    fputc('\n', out);
    print_first_headings(out, "left");
    fputs("why\n", out);
    json_array_foreach (departed, i, agent) {
        print_first_columns(out, agent);
        terminal_label(out, field_text(agent, "reason"), 0);
        fputs(field_is(agent, "state", "replaced") ? "; replaced\n" : "\n", out);
    }
}

static struct label cpu_label(const json_t *agent)
{
    struct label label = {"-"};
    if (field_is_set(agent, "cpu"))
        snprintf(label.text, sizeof label.text, "%.0f%%", 100 * field_number(agent, "cpu"));
    return label;
}

static void print_agents(FILE *out, const json_t *listing)
{
    size_t i = 0;
    const json_t *agent = NULL;
    print_first_headings(out, "agent");
    fprintf(out, "%-*s%14s %5s %10s %6s\n", ZONE_COLUMNS, "time zone", "clock error ms", "runs",
            "in flight", "CPU");
    json_array_foreach (json_object_get(listing, "agents"), i, agent) {
        print_first_columns(out, agent);
        terminal_column(out, text_or_dash(agent, "timezone"), ZONE_COLUMNS);
        fprintf(out, "%14s %5.0f %10s %6s%s\n",
                label_value(field_or_nan(agent, "clock_error_ms")).text,
                field_number(agent, "runs"), label_count(field_number(agent, "in_flight")).text,
                cpu_label(agent).text, field_is(agent, "state", "silent") ? "  silent" : "");
    }
    const json_t *departed = json_object_get(listing, "departed");
    if (json_array_size(departed) > 0)
        print_departed(out, departed);
}

static enum exit_status list_agents(const struct options *options, struct error *error)
{
    static const struct api_operation operation = {"GET", "/agents", NULL, true};
    struct exchange exchange = {0};
    enum exit_status status =
        api_call_to_print(options, &operation, &exchange, print_agents, error);
    exchange_fini(&exchange);
    return status;
}

static enum exit_status forget_agents(const char *name, const struct options *options,
                                      struct error *error)
{
    static const struct api_operation operation = {"DELETE", "/agents/{name}", NULL, true};
    struct exchange exchange = {.parameters = json_pack("{ss}", "name", name)};
    enum exit_status status = api_call_once(options, &operation, &exchange, error);
    long long count = field_integer(exchange.answer, "removed");
    if (status == EXIT_DONE)
        log_line("forgot %lld agent%s that had left", count, count == 1 ? "" : "s");
    exchange_fini(&exchange);
    return status;
}

static enum exit_status agents(const struct options *options, struct error *error)
{
    const char *action = options_operand(options, 0);
    const char *name = options_operand(options, 1);
    if (!action || (text_equals(action, "list") && !name))
        return list_agents(options, error);
    if (text_equals(action, "rm") && name && text_is_name(name))
        return forget_agents(name, options, error);
    error_set(error, "expected `agents`, or `agents rm NAME` with an agent's or a region's name");
    return EXIT_USAGE;
}

const struct command AGENTS_COMMAND = {
    .name = "agents",
    .actions = CHOICES("list", "rm"),
    .usage = {.synopsis = "ttfleet agents [list | rm NAME] --on URL",
              .purpose = "Lists the agents of a `serve`, with those that left and when.\n"
                         "`rm` forgets those of that name or region that have left for good.",
              .most_operands = 2,
              .tables = {TABLE_OR_JSON_FLAGS, ON_FLAGS}},
    .run = agents,
};
