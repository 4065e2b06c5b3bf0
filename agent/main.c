/* ttfleet-agent: reads its command line, then runs one agent until it is told to stop. */
#include <stdio.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/status_file.h"
#include "common/input/invite.h"
#include "common/input/options.h"
#include "common/log.h"
#include "common/system.h"

static const struct option_rule JOINING_FLAGS[] = {
    {"--coordinator", "ADDR", "host:port to dial, in place of the invite's", NULL, false},
    {"--region", "NAME", "where this agent is (without an invite)", NULL, false},
    {"--name", "NAME", "what reports call it (without an invite; default: the host)", NULL, false},
    {"--insecure", NULL, "dial another machine without TLS", NULL, false},
    {"--status-file", "FILE", "write `joined` or `dialling` there every second", NULL, false},
    {0},
};

static const struct usage USAGE = {
    .synopsis = "ttfleet-agent INVITE_FILE | --coordinator ADDR --region NAME",
    .purpose = "Joins a ttfleet coordinator, and makes and times its share of each run's load.",
    .most_operands = 1,
    .tables = {JOINING_FLAGS, AGENT_FLAGS},
};

struct setup {
    struct agent_settings settings;
    struct invite invite;
    struct buffer state_folder;
    char host_name[NAME_BYTES];
};

static bool read_invite(struct setup *setup, const struct options *options, struct error *error)
{
    if (options_text(options, "--region") || options_text(options, "--name"))
        return FAIL(error, "an invite fixes the name and region; leave out --name and --region");
    if (!invite_read(&setup->invite, options_operand(options, 0), error))
        return false;
    setup->settings.coordinator = setup->invite.coordinator;
    setup->settings.credentials = &setup->invite.credentials;
    setup->settings.name = setup->invite.identity.name;
    setup->settings.region = setup->invite.identity.region;
    return true;
}

static bool read_plain_identity(struct setup *setup, const struct options *options,
                                struct error *error)
{
    struct agent_settings *settings = &setup->settings;
    gethostname(setup->host_name, sizeof setup->host_name - 1);
    settings->name = text_is_name(setup->host_name) ? setup->host_name : "agent";
    if (!options_text(options, "--coordinator") || !options_text(options, "--region"))
        return FAIL(error, "give an invite file, or --coordinator and --region");
    return options_name(options, "--region", &settings->region, error) &&
           options_name(options, "--name", &settings->name, error);
}

static bool read_coordinator(struct agent_settings *settings, const struct options *options,
                             struct error *error)
{
    const char *address = options_text(options, "--coordinator");
    if (address && !address_parse(&settings->coordinator, address, error))
        return FAIL(error, "--coordinator: %s", error->text);
    if (!settings->credentials && !address_is_local(&settings->coordinator) &&
        !options_text(options, "--insecure"))
        return FAIL(error,
                    "%s is not this machine, and without TLS the run's API keys would cross "
                    "the network in the clear; use an invite, or give --insecure",
                    address);
    return true;
}

static bool read_setup(struct setup *setup, const struct options *options, struct error *error)
{
    bool identified = options_operand(options, 0) ? read_invite(setup, options, error)
                                                  : read_plain_identity(setup, options, error);
    return identified && read_coordinator(&setup->settings, options, error) &&
           agent_read_flags(&setup->settings, &setup->state_folder, options, error);
}

static void on_exit_reached(void *loop)
{
    uv_stop(loop);
}

static void on_stop_signal(void *agent)
{
    agent_shut_down(agent);
}

static enum exit_status run_until_exit(uv_loop_t *loop, struct agent *agent,
                                       const char *status_path)
{
    struct error error;
    struct status_file *status_file = NULL;
    if (status_path)
        status_file = status_file_new(loop, agent, status_path, &error);
    if (status_path && !status_file) {
        log_line("%s", error.text);
        return EXIT_USAGE;
    }
    uv_run(loop, UV_RUN_DEFAULT);
    status_file_free(status_file);
    if (!agent_refusal(agent))
        return EXIT_DONE;
    log_line("%s", agent_refusal(agent));
    return EXIT_COULD_NOT_RUN;
}

static enum exit_status run(const struct agent_settings *settings, const char *status_path)
{
    uv_loop_t *loop = uv_default_loop();
    struct error error;
    struct agent *agent = agent_new(loop, settings, on_exit_reached, loop, &error);
    if (!agent) {
        log_line("%s", error.text);
        return EXIT_COULD_NOT_RUN;
    }
    struct stop_signals *signals = stop_signals_new(loop, on_stop_signal, agent);
    enum exit_status status = run_until_exit(loop, agent, status_path);
    agent_free(agent);
    stop_signals_free(signals);
    loop_finish(loop);
    return status;
}

int main(int count, char **arguments)
{
    if (count == 2 && text_equals(arguments[1], "--version")) {
        puts("ttfleet-agent " TTFLEET_VERSION);
        return EXIT_DONE;
    }
    system_prepare_process();
    struct options options;
    struct setup setup = {0};
    struct error error;
    enum exit_status status = EXIT_DONE;
    bool parsed = options_parse(&options, &USAGE, arguments + 1, &error);
    if (options.wants_help) {
        options_print_help(stdout, &USAGE);
    } else if (parsed && read_setup(&setup, &options, &error)) {
        status = run(&setup.settings, options_text(&options, "--status-file"));
    } else {
        log_line("%s", error.text);
        status = EXIT_USAGE;
    }
    credentials_fini(&setup.invite.credentials);
    buffer_fini(&setup.state_folder);
    options_fini(&options);
    return (int)status;
}
