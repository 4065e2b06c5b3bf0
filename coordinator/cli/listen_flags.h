/* coordinator/cli/listen_flags.h: the flags that say where and how agents may dial in. */
#pragma once

#include "common/input/options.h"
#include "coordinator/fleet/hub.h"

extern const struct option_rule LISTEN_FLAGS[];

/* Without TLS it allows only this machine, unless told otherwise. --listen must be given. */
bool listen_flags_read(struct hub_settings *settings, const struct options *options,
                       struct error *error);
