/* `ttfleet fleet`: makes the fleet's certificate authority, and issues, lists and revokes invites.
 */
#include "common/log.h"
#include "common/suggestion.h"
#include "coordinator/cli/api_call.h"
#include "coordinator/cli/commands.h"
#include "coordinator/pki/authority.h"
#include "coordinator/pki/fleet_folder.h"
#include "coordinator/report/invite_list.h"

static const struct option_rule FLEET_FLAGS[] = {
    {"--fleet", "DIR", "the fleet folder", NULL, false},
    {"--if-missing", NULL, "for init: leave a fleet that is there, and succeed", NULL, false},
    {"--region", "NAME", "for invite: where the agent is", NULL, false},
    {"--coordinator", "ADDR", "for invite: the host:port that the agent will dial", NULL, false},
    {"--format", "FORMAT", "for list: table (default) or json", CHOICES("table", "json"), false},
    {0},
};

static bool check_invite_flags(const struct options *options, const char **region,
                               struct error *error)
{
    const char *coordinator = options_text(options, "--coordinator");
    if (!coordinator || !options_text(options, "--region"))
        return FAIL(error, "an invite needs --region and --coordinator");
    if (!authority_check_address(coordinator, error))
        return FAIL(error, "--coordinator: %s", error->text);
    return options_name(options, "--region", region, error);
}

static enum exit_status invite(const char *folder, const char *name, const struct options *options,
                               struct error *error)
{
    const char *region = NULL;
    if (!check_invite_flags(options, &region, error))
        return EXIT_USAGE;
    struct buffer text = {0};
    bool made = authority_invite(folder, name, region, options_text(options, "--coordinator"),
                                 &text, error);
    fputs(buffer_text(&text), stdout);
    buffer_fini(&text);
    /* If the invite could not be printed, it is revoked, so that its name is free again. */
    if (made && fflush(stdout) != 0)
        made = !authority_revoke(folder, name, error);
    return made ? EXIT_DONE : EXIT_COULD_NOT_RUN;
}

static bool check_arguments(const char *action, const char *name, const char *folder,
                            struct error *error)
{
    if (text_index(FLEET_COMMAND.actions, action) < 0) {
        error_set_unknown(error, "action", action, FLEET_COMMAND.actions);
        return false;
    }
    if (!folder || !folder[0])
        return FAIL(error, "which fleet? Give --fleet DIR");
    if (text_equals(action, "init") || text_equals(action, "list"))
        return !name ||
               FAIL(error, "`fleet %s` takes no name; the folder goes after --fleet", action);
    return (name && text_is_name(name)) ||
           FAIL(error, "`fleet %s` needs a name of " NAME_RULE, action);
}

static enum exit_status make_fleet(const char *folder, const struct options *options,
                                   struct error *error)
{
    struct credentials existing;
    struct error ignored;
    bool is_there = authority_load_coordinator(folder, &existing, &ignored);
    credentials_fini(&existing);
    if (is_there && options_text(options, "--if-missing"))
        return EXIT_DONE;
    if (!authority_create(folder, error))
        return EXIT_COULD_NOT_RUN;
    log_line("made a fleet in %s; next, `ttfleet fleet invite` for each region", folder);
    return EXIT_DONE;
}

static enum exit_status revoke_invite(const char *folder, const char *name, struct error *error)
{
    if (!authority_revoke(folder, name, error))
        return EXIT_COULD_NOT_RUN;
    log_line("revoked %s; a running coordinator cuts it off within a second", name);
    return EXIT_DONE;
}

static enum exit_status list_invites(const char *folder, const struct options *options,
                                     struct error *error)
{
    answer_printer *print = api_call_choose_printer(options, invite_list_print, error);
    if (!print ||
        !commands_refuse_flags(options, CHOICES("--region", "--coordinator", "--if-missing"),
                               "does not go with `fleet list`", error))
        return EXIT_USAGE;
    GArray *invites = authority_list_invites(folder, error);
    if (!invites)
        return EXIT_COULD_NOT_RUN;
    json_t *listing = invite_list_describe(invites);
    print(stdout, listing);
    json_decref(listing);
    g_array_unref(invites);
    return EXIT_DONE;
}

static enum exit_status fleet(const struct options *options, struct error *error)
{
    const char *action = options_operand(options, 0);
    const char *name = options_operand(options, 1);
    const char *folder = options_text(options, "--fleet");
    if (!check_arguments(action, name, folder, error))
        return EXIT_USAGE;
    if (text_equals(action, "list"))
        return list_invites(folder, options, error);
    if (!commands_refuse_flags(options, CHOICES("--format"), "goes with `fleet list`", error))
        return EXIT_USAGE;
    if (text_equals(action, "init"))
        return make_fleet(folder, options, error);
    if (!fleet_folder_check_owner(folder, error))
        return EXIT_COULD_NOT_RUN;
    return text_equals(action, "invite") ? invite(folder, name, options, error)
                                         : revoke_invite(folder, name, error);
}

const struct command FLEET_COMMAND = {
    .name = "fleet",
    .actions = CHOICES("init", "invite", "list", "revoke"),
    .usage =
        {.synopsis =
             "ttfleet fleet init | invite NAME --region R --coordinator ADDR | list | revoke NAME",
         .purpose = "Makes a fleet's certificates, and makes, lists or revokes invites.\n"
                    "`invite` prints a file, which is all that `ttfleet-agent FILE` needs.",
         .least_operands = 1,
         .most_operands = 2,
         .tables = {FLEET_FLAGS}},
    .run = fleet,
};
