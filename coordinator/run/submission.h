/* coordinator/run/submission.h: a spec and the terms of its run, as a client hands them in.
 *
 * One that comes as JSON carries its files and keys with it, so compiling it reads no path, and no
 * variable but as the keyring allows. */
#pragma once

#include "common/input/options.h"
#include "coordinator/run/key_policy.h"
#include "coordinator/spec/spec.h"

enum {
    MAX_SUBMISSION_BYTES = 64 * 1024 * 1024
};

#define DEFAULT_WAIT_NS (120 * SECOND_NS)

struct submission {
    struct document document; /* with flags applied, and nothing masked */
    bool preflight;
    int64_t wait_ns;
    int64_t agents; /* to wait for; 0 for all that there are */
    char *sweep;    /* as --sweep takes it, or NULL */
    bool finds_capacity;
    bool replaces; /* a schedule of its name */

    json_t *variables;
    const struct key_policy *key_policy;
    bool is_owners;
};

/* With an empty document, and the default terms. */
struct submission *submission_new(void);
void submission_free(struct submission *submission); /* accepts NULL */

/* From now on its variables are its own or the keyring's, which must outlive it. */
void submission_use_key_policy(struct submission *submission, const struct key_policy *key_policy,
                               bool is_owners);

struct submission *submission_from_json(json_t *fields, const struct key_policy *key_policy,
                                        struct error *error);

/* Reads the files that its spec names. `with_keys` adds those of its variables that are set here.
 * The caller owns the result. */
json_t *submission_to_json(struct submission *submission, bool with_keys, struct error *error);

/* Where it holds a key itself, and not just a variable's name; or NULL. */
const char *submission_find_secret(const struct submission *submission);

/* `overrides` may be NULL. Call spec_fini whether or not it succeeds. */
bool submission_compile(const struct submission *submission, const struct options *overrides,
                        struct spec *spec, struct error *error);
