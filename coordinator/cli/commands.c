#include "coordinator/cli/commands.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/cli/foreign_flags.h"
#include "coordinator/run/sweep_steps.h"
#include "coordinator/spec/flags.h"

const struct option_rule STORE_FLAGS[] = {
    {"--db", "FILE", "the store (default: ~/.local/share/ttfleet/ttfleet.db)", NULL, false},
    {0},
};

const struct option_rule SWEEP_FLAGS[] = {
    {"--sweep", "KEY=A,B,C", "one run for each concurrency, rate or prompt-tokens", NULL, false},
    {"--find-capacity", NULL, "search for the highest rate, or concurrency, that meets the SLOs",
     NULL, false},
    {0},
};

const struct option_rule PREFLIGHT_FLAGS[] = {
    {"--no-preflight", NULL, "try no target before the start; prompt lengths are not fitted", NULL,
     false},
    {0},
};

/* --no-preflight travels beside the spec, where a serve of 0.1.0 expects it. */
static bool check_preflight_is_set_once(const struct submission *submission, struct error *error)
{
    if (submission->preflight ||
        !document_is_from_flag(&submission->document, key_name(KEY_PREFLIGHT)))
        return true;
    return FAIL(error, "--set and --no-preflight both set `preflight`; give one of them");
}

static bool read_spec(struct document *document, const char *path, struct error *error)
{
    if (path && strstr(path, "://"))
        return FAIL(error, "expected a spec file; a server's address goes after --url");
    return !path || document_read_path(document, path, error);
}

struct submission *commands_read_submission(const char *path, const struct options *options,
                                            struct error *error)
{
    struct submission *submission = submission_new();
    const char *sweep = options_text(options, "--sweep");
    submission->sweep = sweep ? memory_copy_text(sweep) : NULL;
    submission->finds_capacity = options_text(options, "--find-capacity") != NULL;
    submission->preflight = options_text(options, "--no-preflight") == NULL;
    submission->replaces = options_text(options, "--replace") != NULL;
    if (read_spec(&submission->document, path, error) &&
        spec_flags_apply(&submission->document, options, error) &&
        check_preflight_is_set_once(submission, error) &&
        foreign_flags_apply(&submission->document, options, error) &&
        sweep_steps_refuse_lists(&submission->document, error) &&
        options_count(options, "--agents", &submission->agents, error) &&
        options_duration(options, "--wait", &submission->wait_ns, error)) {
        foreign_flags_note(&submission->document, options);
        return submission;
    }
    submission_free(submission);
    return NULL;
}

bool commands_has_schedule(const struct submission *submission)
{
    return field_is_set(submission->document.root, key_name(KEY_SCHEDULE));
}

bool commands_refuse_flags(const struct options *options, const char *const *flags,
                           const char *reason, struct error *error)
{
    for (; *flags; flags++) {
        if (options_text(options, *flags))
            return FAIL(error, "%s %s", *flags, reason);
    }
    return true;
}
