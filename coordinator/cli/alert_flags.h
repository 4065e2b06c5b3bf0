/* coordinator/cli/alert_flags.h: the flags of `serve` that say where alerts go. */
#pragma once

#include "common/input/options.h"
#include "coordinator/serve/alerting.h"

extern const struct option_rule ALERT_FLAGS[];

/* What the settings borrow. Start with it zeroed. */
struct alert_urls {
    struct buffer webhook;
    struct buffer alertmanager;
    struct buffer public;
};

/* No error shows a URL, which may be a secret. */
bool alert_flags_read(struct alert_settings *settings, struct alert_urls *urls,
                      const struct options *options, struct error *error);
void alert_urls_fini(struct alert_urls *urls);
