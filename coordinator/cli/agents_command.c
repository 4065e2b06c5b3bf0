/* `ttfleet agents`: lists the agents that are connected to a `serve`. */
#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/report/terminal.h"

enum {
    NAME_COLUMNS = 18,
    ZONE_COLUMNS = 21
};

static void print_names(FILE *out, const char *name, const char *region, const char *zone)
{
    terminal_column(out, name, NAME_COLUMNS);
    terminal_column(out, region, NAME_COLUMNS);
    terminal_column(out, zone[0] ? zone : "-", ZONE_COLUMNS);
}

static void print_agents(FILE *out, const json_t *listing)
{
    size_t i = 0;
    const json_t *agent = NULL;
    print_names(out, "agent", "region", "time zone");
    fprintf(out, "%14s %5s %10s %6s\n", "clock error ms", "runs", "in flight", "CPU");
    json_array_foreach (json_object_get(listing, "agents"), i, agent) {
        print_names(out, field_text(agent, "name"), field_text(agent, "region"),
                    field_text(agent, "timezone"));
        fprintf(out, "%14s %5.0f %10s %5.0f%%\n",
                label_value(field_or_nan(agent, "clock_error_ms")).text,
                field_number(agent, "runs"), label_count(field_number(agent, "in_flight")).text,
                100 * field_number(agent, "cpu"));
    }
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

const struct command AGENTS_COMMAND = {
    .name = "agents",
    .usage = {.synopsis = "ttfleet agents --on URL",
              .purpose = "Lists the agents that are connected to a `serve`.",
              .tables = {TABLE_OR_JSON_FLAGS, ON_FLAGS}},
    .run = list_agents,
};
