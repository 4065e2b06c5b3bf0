#include "agent/control/settings.h"

#include <string.h>

#include "agent/load/assignment.h"
#include "common/clock.h"
#include "common/cores.h"
#include "common/system.h"

const char *const WORKERS_CHOICES[] = {"auto", NULL};

const struct option_rule AGENT_FLAGS[] = {
    {"--timezone", "ZONE", "that of the agent's users, such as America/Sao_Paulo", NULL, false},
    {"--state", "DIR", "where results wait (default: ~/.local/state/ttfleet)", NULL, false},
    {"--workers", "N", "cores to measure on, or `auto` for all (default 1)", WORKERS_CHOICES,
     false},
    {"--allow-target", "HOST", "send load only to this host; * matches anything", NULL, true},
    {"--max-streams", "N", "never hold more requests open at once", NULL, false},
    {"--max-rate", "N", "never start more requests a second", NULL, false},
    {"--no-capture", NULL, "refuse runs that keep prompts, answers and headers", NULL, false},
    {0},
};

static bool read_policy(struct agent_policy *policy, const struct options *options,
                        struct error *error)
{
    size_t i = 0;
    const json_t *host = NULL;
    policy->allowed_hosts = options_all(options, "--allow-target");
    policy->refuses_capture = options_text(options, "--no-capture") != NULL;
    json_array_foreach (policy->allowed_hosts, i, host) {
        if (json_string_length(host) == 0 || strchr(json_string_value(host), '/'))
            return FAIL(error,
                        "--allow-target takes a host, such as api.example.com or "
                        "'*.example.com', not '%s'",
                        json_string_value(host));
    }
    if (!options_count(options, "--max-streams", &policy->max_streams, error) ||
        !options_number(options, "--max-rate", &policy->max_rate, error))
        return false;
    if (options_text(options, "--max-rate") && policy->max_rate < 0.001)
        return FAIL(error, "--max-rate must be at least 0.001");
    return true;
}

bool agent_read_workers(int64_t *workers, const struct options *options, struct error *error)
{
    const char *text = options_text(options, "--workers");
    if (text && text_equals(text, "auto")) {
        *workers = least(cores_available(), MAX_WORKERS);
        return true;
    }
    if (!options_count(options, "--workers", workers, error) || *workers > MAX_WORKERS)
        return FAIL(error, "--workers: '%s' is not `auto`, or a whole number from 1 to %d", text,
                    MAX_WORKERS);
    return true;
}

bool agent_read_flags(struct agent_settings *settings, struct buffer *state_folder,
                      const struct options *options, struct error *error)
{
    settings->timezone = options_text(options, "--timezone");
    if (options_text(options, "--state"))
        buffer_append_text(state_folder, options_text(options, "--state"));
    else if (!system_user_folder(state_folder, "XDG_STATE_HOME", ".local/state", error))
        return FAIL(error, "%s; give --state", error->text);
    settings->state_folder = state_folder->data;
    return agent_read_workers(&settings->workers, options, error) &&
           read_policy(&settings->policy, options, error);
}
