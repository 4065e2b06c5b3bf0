/* coordinator/spec/presets.h: named workloads. docs/presets.md has their sources. */
#pragma once

#include <jansson.h>
#include <stdint.h>

struct preset {
    const char *name;
    const char *purpose; /* for `check` */
    const char *caveat;  /* for reports, if the name is a public benchmark's; else NULL */
    const char *keys;    /* a spec, as YAML, with any of prompt, output, slo and target.timeout */

    /* For a closed loop of a stated concurrency; 0 leaves the load alone. */
    int64_t requests_per_user;
    int64_t warmups_per_user;
};

/* NULL-terminated. */
const char *const *preset_names(void);

/* NULL if there is none. */
const struct preset *preset_named(const char *name);

/* Its keys, as a spec's root. The caller owns the result. */
json_t *preset_read_keys(const struct preset *preset);
