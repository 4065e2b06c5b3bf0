/* coordinator/cli/listen_flags.h: the flags that say where and how agents may dial in. */
#pragma once

#include "common/input/options.h"
#include "coordinator/fleet/hub.h"

extern const struct option_rule LISTEN_FLAGS[];

/* --listen must be given. Without TLS its address must be local, unless --insecure is given too. */
bool listen_flags_read(struct hub_settings *settings, const struct options *options,
                       struct error *error);
