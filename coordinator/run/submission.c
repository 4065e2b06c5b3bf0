#include "coordinator/run/submission.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/target_keys.h"
#include "coordinator/run/simulated_targets.h"
#include "coordinator/spec/bundle.h"
#include "coordinator/spec/flags.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/secrets.h"

struct submission *submission_new(void)
{
    struct submission *submission = memory_new(1, sizeof *submission);
    document_init(&submission->document);
    submission->preflight = true;
    submission->wait_ns = DEFAULT_WAIT_NS;
    return submission;
}

void submission_free(struct submission *submission)
{
    if (!submission)
        return;
    document_fini(&submission->document);
    read_prompts_fini(&submission->sent_prompts);
    json_decref(submission->variables);
    free(submission->sweep);
    free(submission);
}

static struct variable look_up(const void *owner, const json_t *target, const char *key,
                               const char *name, struct error *error)
{
    const struct submission *submission = owner;
    if (field_is_set(submission->variables, name))
        return (struct variable){field_text(submission->variables, name), false};
    struct key_use use = {
        .variable = name,
        .target = target,
        .spec_key = key,
        .is_from_owner = submission->is_from_owner,
    };
    return (struct variable){key_policy_look_up(submission->key_policy, use, error), true};
}

void submission_use_key_policy(struct submission *submission, const struct key_policy *key_policy,
                               bool is_from_owner)
{
    submission->key_policy = key_policy;
    submission->is_from_owner = is_from_owner;
    submission->document.look_up = look_up;
    submission->document.lookup_owner = submission;
}

/* A spec that comes as an object is written out and read again, so that the limits on a spec file
 * hold for it too. */
static bool read_spec(struct document *document, const struct section *root)
{
    const json_t *spec = json_object_get(root->value, "spec");
    json_t *origins = json_object_get(root->value, "origins");
    if (!json_is_object(spec) && json_string_length(spec) == 0)
        return REFUSE(root, "spec", "expected a spec, as an object or as YAML text");
    char *dumped = json_is_object(spec) ? memory_checked(json_dumps(spec, JSON_COMPACT)) : NULL;
    struct span text = span_of(dumped ? dumped : json_string_value(spec));
    struct text_file *file = text_file_open_bytes("spec", text);
    bool valid =
        text.length <= MAX_SPEC_BYTES
            ? document_read(document, file, root->error)
            : REFUSE(root, "spec", "larger than the limit of %d MiB", MAX_SPEC_BYTES >> 20);
    if (dumped) {
        json_object_clear(document->origins);
        json_object_update_new(document->origins, json_deep_copy(origins));
    }
    text_file_close(file);
    free(dumped);
    return valid;
}

static bool read_texts(const struct section *root, const char *key, json_t **texts)
{
    json_t *given = section_at(root, key).value;
    *texts = given ? json_incref(given) : json_object();
    return json_is_object(*texts) || REFUSE(root, key, "expected an object of texts");
}

static bool read_keys(struct document *document, const struct section *root)
{
    json_t *sent = section_at(root, "keys").value;
    if (sent && !json_is_object(sent))
        return REFUSE(root, "keys", "expected an object with the keys of each target");
    const char *target = NULL;
    json_t *keys = NULL;
    struct error problem;
    json_object_foreach (sent, target, keys) {
        if (!target_keys_check(keys, &problem))
            return REFUSE(root, "keys", "%s", problem.text);
    }
    document->sent_keys = json_deep_copy(sent);
    return true;
}

static bool read_fields(struct submission *submission, const struct section *root)
{
    static const char *const keys[] = {"spec",          "origins", "files",  "variables",
                                       "preflight",     "wait",    "agents", "sweep",
                                       "find_capacity", "replace", "keys",   NULL};
    const char *sweep = NULL;
    if (!section_expect_keys(root, keys) || !section_text(root, "sweep", &sweep))
        return false;
    submission->sweep = sweep ? memory_copy_text(sweep) : NULL;
    return read_texts(root, "files", &submission->document.files) &&
           read_texts(root, "variables", &submission->variables) &&
           read_keys(&submission->document, root) &&
           section_flag(root, "preflight", &submission->preflight) &&
           section_duration(root, "wait", 0, &submission->wait_ns) &&
           section_count(root, "agents", 0, INT32_MAX, &submission->agents) &&
           section_flag(root, "find_capacity", &submission->finds_capacity) &&
           section_flag(root, "replace", &submission->replaces) &&
           read_spec(&submission->document, root);
}

struct submission *submission_from_json(json_t *fields, const struct key_policy *key_policy,
                                        struct error *error)
{
    return submission_from_json_with_fault(fields, key_policy, NULL, error);
}

struct submission *submission_from_json_with_fault(json_t *fields,
                                                   const struct key_policy *key_policy,
                                                   struct spec_fault *fault, struct error *error)
{
    struct submission *submission = submission_new();
    submission->document.fault = fault;
    struct document envelope = {.root = json_incref(fields), .origins = json_object()};
    struct section root = section_root(&envelope, error);
    submission_use_key_policy(submission, key_policy, false);
    submission->document.sent_prompts = &submission->sent_prompts;
    bool valid = read_fields(submission, &root);
    document_fini(&envelope);
    if (valid)
        return submission;
    submission_free(submission);
    return NULL;
}

/* Takes over `origins`. */
static json_t *describe_spec_and_options(const struct submission *submission, json_t *origins)
{
    json_t *fields = json_pack("{sO so ss*}", "spec", submission->document.root, "origins", origins,
                               "sweep", submission->sweep);
    field_set_flag(fields, "preflight", submission->preflight);
    field_set_number(fields, "wait", (double)submission->wait_ns / SECOND_NS);
    field_set_integer(fields, "agents", submission->agents);
    field_set_flag(fields, "find_capacity", submission->finds_capacity);
    field_set_flag(fields, "replace", submission->replaces);
    return fields;
}

json_t *submission_to_json(struct submission *submission, bool with_keys, struct error *error)
{
    struct document *document = &submission->document;
    json_t *files = bundle_files(document, error);
    if (!files)
        return NULL;
    json_t *fields = describe_spec_and_options(submission, json_incref(document->origins));
    json_object_set_new(fields, "files", files);
    if (with_keys)
        json_object_set_new(fields, "variables", bundle_variables(document));
    return fields;
}

json_t *submission_to_stored_json(const struct submission *submission)
{
    return describe_spec_and_options(submission, bundle_origins(&submission->document));
}

static const char *find_in_targets(const struct document *document,
                                   const char *(*find)(const json_t *target))
{
    json_t *targets = bundle_targets(document);
    const char *place = NULL;
    for (size_t i = 0; !place && i < json_array_size(targets); i++)
        place = find(json_array_get(targets, i));
    json_decref(targets);
    return place;
}

static const char *find_private_key(const json_t *target)
{
    if (field_is_set(target, key_name(KEY_TARGET_CLIENT_KEY)))
        return key_name(KEY_TARGET_CLIENT_KEY);
    const char *with_certificate = key_name(KEY_TARGET_CLIENT_CERT);
    return field_is_set(target, with_certificate) ? with_certificate : NULL;
}

const char *submission_find_sent_key(const struct submission *submission)
{
    if (json_object_size(submission->document.sent_keys) > 0)
        return "keys";
    return find_in_targets(&submission->document, find_private_key);
}

const char *submission_find_secret(const struct submission *submission)
{
    if (json_object_size(submission->variables) > 0)
        return "variables";
    return find_in_targets(&submission->document, secrets_find_written);
}

bool submission_check_no_secrets(const struct submission *submission, struct error *error)
{
    const char *sent_key = submission_find_sent_key(submission);
    if (sent_key)
        return FAIL(error,
                    "a schedule is stored, and the key in `%s` must not be. Give the spec to "
                    "`ttfleet serve` as a file",
                    sent_key);
    const char *place = submission_find_secret(submission);
    if (!place)
        return true;
    return FAIL(error,
                "a schedule is stored, and a name or a long value in `%s` looks like a key. "
                "If it is one, write ${VAR} there, and give serve that variable with --allow-key. "
                "If not, give the spec to `ttfleet serve` as a file",
                place);
}

struct reason submission_describe_secret(const struct submission *submission,
                                         const struct spec *spec)
{
    struct reason reason = {0};
    const char *variable = json_object_iter_key(json_object_iter(submission->variables));
    const char *place = find_in_targets(&(struct document){.root = spec->shown}, secrets_find_mask);
    const char *sent_key = submission_find_sent_key(submission);
    if (variable)
        reason_set(&reason, "its client's key%s%s was never stored",
                   secrets_is_safe_name(variable) ? " " : "",
                   secrets_is_safe_name(variable) ? variable : "");
    else if (sent_key)
        reason_set(&reason, "its client's key in `%s` was never stored", sent_key);
    else if (place)
        reason_set(&reason, "a value in `%s` may be a key, so it was never stored", place);
    return reason;
}

static bool check_sent_keys_are_used(const struct document *document, const struct spec *spec,
                                     struct error *error)
{
    return json_object_size(document->sent_keys) <= json_object_size(spec->key_sources) ||
           FAIL(error, "keys: it names a target that the spec does not have");
}

bool submission_compile(const struct submission *submission, const struct options *overrides,
                        struct spec *spec, struct error *error)
{
    struct document document;
    document_init_copy(&document, &submission->document);
    *spec = (struct spec){0};
    bool valid = (!overrides || spec_flags_override(&document, overrides, error)) &&
                 spec_compile(spec, &document, error) &&
                 check_sent_keys_are_used(&document, spec, error);
    const struct key_policy *policy = submission->key_policy;
    if (valid && policy && policy->simulator_urls)
        valid = simulated_targets_confine(spec, &document, policy->simulator_urls, error);
    if (!submission->preflight)
        field_set_flag(spec->plan, "preflight", false);
    document_fini(&document);
    return valid;
}
