/* coordinator/run/submission.h: a spec and the options of its run, as a user gave them and before
 * they are compiled.
 *
 * One that a client sends as JSON carries its files and keys with it. Compiling that reads no file
 * of this machine, and only those environment variables that the key policy allows. */
#pragma once

#include "common/input/options.h"
#include "common/reason.h"
#include "coordinator/import/prompt_file.h"
#include "coordinator/run/key_policy.h"
#include "coordinator/spec/spec.h"

#define DEFAULT_WAIT_NS (120 * SECOND_NS)

struct submission {
    struct document document;         /* with flags applied, and nothing masked */
    struct read_prompts sent_prompts; /* for the document, if it came from a client */
    bool preflight;
    int64_t wait_ns; /* for agents, at most */
    int64_t agents;  /* to wait for; 0 for all that there are */
    char *sweep;     /* as --sweep takes it, or NULL */
    bool finds_capacity;
    bool replaces; /* as a schedule, it may replace one of the same name */

    /* Where its variables come from, after submission_use_key_policy. */
    json_t *variables; /* those that the client sent; may be NULL */
    const struct key_policy *key_policy;
    bool is_from_owner;
};

/* With an empty document, and the default options. */
struct submission *submission_new(void);
void submission_free(struct submission *submission); /* accepts NULL */

/* From now on, a variable that it does not carry is looked up through the policy, which must
 * outlive it. `is_from_owner` is as in struct key_use. */
void submission_use_key_policy(struct submission *submission, const struct key_policy *key_policy,
                               bool is_from_owner);

/* For a client's submission. NULL on failure. It shares the files of `fields`, so release those
 * fields before another thread gets the submission. */
struct submission *submission_from_json(json_t *fields, const struct key_policy *key_policy,
                                        struct error *error);

/* The same. `fault` must outlive it, and gets the parts of an error in reading or compiling it. */
struct submission *submission_from_json_with_fault(json_t *fields,
                                                   const struct key_policy *key_policy,
                                                   struct spec_fault *fault, struct error *error);

/* What a client sends, with the contents of the files that the spec names. `with_keys` adds the
 * values of the spec's variables that are set in this environment. The caller owns the result. */
json_t *submission_to_json(struct submission *submission, bool with_keys, struct error *error);

/* The name of a place where it holds an API key itself, and not just a variable's name; or NULL. */
const char *submission_find_secret(const struct submission *submission);

/* The same for a key that goes along with the spec: a changing one, or a certificate's. */
const char *submission_find_sent_key(const struct submission *submission);

/* For a client's schedule, which will be stored: refuses both kinds of key. */
bool submission_check_no_secrets(const struct submission *submission, struct error *error);

/* Why it must not be stored, or nothing: it came with a client's key, or has a value that is masked
 * in `spec`, which was compiled from it. */
struct reason submission_describe_secret(const struct submission *submission,
                                         const struct spec *spec);

/* As submission_to_json, but with neither files nor keys, and with nothing that a flag replaced. */
json_t *submission_to_stored_json(const struct submission *submission);

/* `overrides` are flags to apply first, or NULL. Call spec_fini whether or not it succeeds. */
bool submission_compile(const struct submission *submission, const struct options *overrides,
                        struct spec *spec, struct error *error);
