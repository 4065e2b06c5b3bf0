#include "coordinator/cli/schedule_command.h"

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/foreign_flags.h"
#include "coordinator/cli/key_forwarding.h"
#include "coordinator/cli/schedule_view.h"
#include "coordinator/spec/flags.h"

static const struct option_rule ACTION_FLAGS[] = {
    {"--replace", NULL, "take the place of the schedule of that name", NULL, false},
    {"--for", "TIME", "with `pause`: resume by itself after this long, such as 2h", NULL, false},
    {0},
};

enum exit_status schedule_command_add(struct submission *submission, const struct options *options,
                                      struct error *error)
{
    static const struct api_operation operation = {"POST", "/schedules", NULL, false};
    if (!key_forwarding_check_schedule(&submission->document, error))
        return EXIT_USAGE;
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

static enum exit_status change_schedule(const char *name, const char *path, answer_printer *print,
                                        const struct options *options, struct error *error)
{
    struct api_operation operation = {"POST", path, NULL, false};
    struct exchange exchange = {.parameters = json_pack("{ss}", "name", name)};
    api_call_copy_flags(exchange.parameters, options, (const char *const[]){"--for", NULL});
    enum exit_status status = api_call_to_print(options, &operation, &exchange, print, error);
    exchange_fini(&exchange);
    return status;
}

static enum exit_status pause_schedule(const char *name, const struct options *options,
                                       struct error *error)
{
    return change_schedule(name, "/schedules/{name}/pause", schedule_view_print_state, options,
                           error);
}

static enum exit_status resume_schedule(const char *name, const struct options *options,
                                        struct error *error)
{
    return change_schedule(name, "/schedules/{name}/resume", schedule_view_print_state, options,
                           error);
}

static enum exit_status run_schedule(const char *name, const struct options *options,
                                     struct error *error)
{
    return change_schedule(name, "/schedules/{name}/run", schedule_view_print_latest_slot, options,
                           error);
}

static const struct action {
    const char *name;
    bool needs_name;
    enum exit_status (*run)(const char *operand, const struct options *options,
                            struct error *error);
} ACTIONS[] = {
    {"add", false, add_schedule},      {"list", false, list_schedules},
    {"show", true, list_schedules},    {"pause", true, pause_schedule},
    {"resume", true, resume_schedule}, {"run", true, run_schedule},
    {"rm", true, remove_schedule},
};

static bool check_flags(const char *action, const struct options *options, struct error *error)
{
    const char *flag = NULL;
    json_t *texts = NULL;
    json_object_foreach (options->values, flag, texts) {
        const char *owner = text_equals(flag, "--for") ? "pause" : "add";
        if (!text_equals(flag, "--on") && !text_equals(flag, "--format") &&
            !text_equals(action, owner))
            return FAIL(error, "%s goes with `schedule %s`", flag, owner);
    }
    return true;
}

static enum exit_status schedule(const struct options *options, struct error *error)
{
    const char *word = options_operand(options, 0);
    const char *operand = options_operand(options, 1);
    for (const struct action *action = ACTIONS; action < ACTIONS + ARRAY_LENGTH(ACTIONS);
         action++) {
        if (text_equals(action->name, word) && (operand || !action->needs_name))
            return check_flags(word, options, error) ? action->run(operand, options, error)
                                                     : EXIT_USAGE;
    }
    error_set(error,
              "expected `schedule add [SPEC]`, `schedule list [NAME]`, or one of show, pause, "
              "resume, run and rm with a schedule's name");
    return EXIT_USAGE;
}

const struct command SCHEDULE_COMMAND = {
    .name = "schedule",
    .actions = CHOICES("add", "list", "show", "pause", "resume", "run", "rm"),
    .usage = {.synopsis =
                  "ttfleet schedule add [SPEC] [flags] | list | show|pause|resume|run|rm NAME",
              .purpose =
                  "Adds, lists, pauses, runs or removes the schedules of a `serve`.\n"
                  "`show` gives each slot, with its run or why it was skipped. `pause` skips slots "
                  "and\ncloses alerts until `resume`. `run` starts one more run now.",
              .least_operands = 1,
              .most_operands = 2,
              .tables = {ON_FLAGS, TABLE_OR_JSON_FLAGS, RECURRING_FLAGS, ONCE_FLAGS, ACTION_FLAGS,
                         SPEC_FLAGS, PREFLIGHT_FLAGS},
              .foreign = FOREIGN_FLAGS},
    .run = schedule,
};
