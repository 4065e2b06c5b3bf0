#include "coordinator/cli/schedule_command.h"

#include "common/log.h"
#include "common/text.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/schedule_view.h"
#include "coordinator/spec/flags.h"

static const struct option_rule REPLACE_FLAGS[] = {
    {"--replace", NULL, "take the place of the schedule of that name", NULL, false},
    {0},
};

enum exit_status schedule_command_add(struct submission *submission, const struct options *options,
                                      struct error *error)
{
    static const struct api_operation operation = {"POST", "/schedules", NULL, false};
    struct exchange exchange = {.body = submission_to_json(submission, false, error)};
    enum exit_status status = exchange.body ? api_call_to_print(options, &operation, &exchange,
                                                                schedule_view_print, error)
                                            : EXIT_USAGE;
    exchange_fini(&exchange);
    return status;
}

static enum exit_status add_schedule(const char *path, const struct options *options,
                                     struct error *error)
{
    struct submission *submission = commands_read_submission(path, options, error);
    enum exit_status status =
        submission ? schedule_command_add(submission, options, error) : EXIT_USAGE;
    submission_free(submission);
    return status;
}

static enum exit_status list_schedules(const char *name, const struct options *options,
                                       struct error *error)
{
    static const struct api_operation all = {"GET", "/schedules", NULL, true};
    static const struct api_operation one = {"GET", "/schedules/{name}", NULL, true};
    struct exchange exchange = {.parameters = json_pack("{ss*}", "name", name)};
    enum exit_status status =
        api_call_to_print(options, name ? &one : &all, &exchange,
                          name ? schedule_view_print : schedule_view_print_list, error);
    exchange_fini(&exchange);
    return status;
}

static enum exit_status remove_schedule(const char *name, const struct options *options,
                                        struct error *error)
{
    static const struct api_operation operation = {"DELETE", "/schedules/{name}", NULL, true};
    struct exchange exchange = {.parameters = json_pack("{ss}", "name", name)};
    enum exit_status status = api_call_once(options, &operation, &exchange, error);
    if (status == EXIT_DONE)
        log_line("removed the schedule %s; its runs stay, and one in progress goes on", name);
    exchange_fini(&exchange);
    return status;
}

static bool refuse_flags_of_add(const struct options *options, struct error *error)
{
    const char *flag = NULL;
    json_t *texts = NULL;
    json_object_foreach (options->values, flag, texts) {
        if (!text_equals(flag, "--on") && !text_equals(flag, "--format"))
            return FAIL(error, "%s goes with `schedule add`", flag);
    }
    return true;
}

static enum exit_status schedule(const struct options *options, struct error *error)
{
    const char *action = options_operand(options, 0);
    const char *subject = options_operand(options, 1);
    if (text_equals(action, "add"))
        return add_schedule(subject, options, error);
    if (!refuse_flags_of_add(options, error))
        return EXIT_USAGE;
    if (text_equals(action, "list"))
        return list_schedules(subject, options, error);
    if (text_equals(action, "rm") && subject)
        return remove_schedule(subject, options, error);
    error_set(error,
              "expected `schedule add [SPEC]`, `schedule list [NAME]` or `schedule rm NAME`");
    return EXIT_USAGE;
}

const struct command SCHEDULE_COMMAND = {
    .name = "schedule",
    .actions = CHOICES("add", "list", "rm"),
    .usage = {.synopsis = "ttfleet schedule add [SPEC] [flags] | list [NAME] | rm NAME",
              .purpose = "Adds, lists or removes the schedules of a `serve`.\n"
                         "`list NAME` shows each slot, with its run or why it was skipped.",
              .least_operands = 1,
              .most_operands = 2,
              .tables = {ON_FLAGS, TABLE_OR_JSON_FLAGS, RECURRING_FLAGS, ONCE_FLAGS, REPLACE_FLAGS,
                         SPEC_FLAGS, PREFLIGHT_FLAGS}},
    .run = schedule,
};
