#include "coordinator/cli/listen_flags.h"

const struct option_rule LISTEN_FLAGS[] = {
    {"--listen", "ADDR", "host:port where agents dial in", NULL, false},
    {"--fleet", "DIR", "the fleet folder; turns on TLS, and admits only its invites", NULL, false},
    {"--insecure", NULL, "let other machines dial in without TLS", NULL, false},
    {0},
};

bool listen_flags_read(struct hub_settings *settings, const struct options *options,
                       struct error *error)
{
    const char *address = options_text(options, "--listen");
    settings->is_listening = true;
    settings->fleet_folder = options_text(options, "--fleet");
    if (!address)
        return FAIL(error, "where do agents dial in? Give --listen HOST:PORT");
    if (!address_parse(&settings->address, address, error))
        return FAIL(error, "--listen: %s", error->text);
    if (settings->fleet_folder && settings->address.is_ipc)
        return FAIL(error, "--fleet needs a HOST:PORT to listen on");
    if (!settings->fleet_folder && !address_is_local(&settings->address) &&
        !options_text(options, "--insecure"))
        return FAIL(error,
                    "without TLS, anyone who reaches %s could join and be sent the run's API "
                    "keys; give --fleet DIR (see `ttfleet fleet`), or --insecure",
                    address);
    return true;
}
