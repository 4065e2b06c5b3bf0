#include "coordinator/cli/api_call.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/report/formats.h"
#include "coordinator/store/store.h"

const struct option_rule ON_FLAGS[] = {
    {"--on", "URL", "use this `ttfleet serve` (default: $TTFLEET_URL), with $TTFLEET_TOKEN", NULL,
     false},
    {0},
};

const struct option_rule TABLE_OR_JSON_FLAGS[] = {
    {"--format", "FORMAT", "table (default) or json", CHOICES("table", "json"), false},
    {0},
};

static const char *variable_or_null(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

const char *api_call_url(const struct options *options)
{
    if (options_text(options, "--on"))
        return options_text(options, "--on");
    if (options_text(options, "--db") || options_text(options, "--listen") ||
        options_text(options, "--region"))
        return NULL;
    return variable_or_null("TTFLEET_URL");
}

bool api_call_open(struct client *client, const struct options *options, struct error *error)
{
    struct buffer path = {0};
    struct client_settings settings = {.url = api_call_url(options),
                                       .token = variable_or_null("TTFLEET_TOKEN"),
                                       .ca_file = variable_or_null("TTFLEET_CA_FILE")};
    *client = (struct client){0};
    if (settings.url && options_text(options, "--db"))
        return FAIL(error, "give either --on or --db");
    bool valid = settings.url || store_choose_path(&path, options_text(options, "--db"), error);
    settings.store_path = path.data;
    valid = valid && client_init(client, &settings, error);
    buffer_fini(&path);
    return valid;
}

enum exit_status api_call_status(enum http_status reply, const struct exchange *exchange,
                                 struct error *error)
{
    if (reply < HTTP_BAD_REQUEST)
        return EXIT_DONE;
    *error = exchange->error;
    bool is_shut_out = reply == HTTP_UNAUTHORIZED || reply == HTTP_FORBIDDEN;
    return reply < HTTP_INTERNAL_ERROR && !is_shut_out ? EXIT_USAGE : EXIT_COULD_NOT_RUN;
}

void api_call_copy_flags(json_t *parameters, const struct options *options,
                         const char *const *flags)
{
    for (; *flags; flags++) {
        if (options_text(options, *flags))
            field_set_text(parameters, *flags + strlen("--"), options_text(options, *flags));
    }
}

bool api_call_set_run(json_t *parameters, const char *key, const char *reference,
                      const struct options *options, struct error *error)
{
    json_object_set_new(parameters, key, json_string_nocheck(reference));
    if (!reference[0])
        return FAIL(error, "expected a run's number, `last` or NAME@last");
    return !api_call_url(options) || !run_reference_is_file(reference) ||
           FAIL(error,
                "`serve` reads no file of this machine, such as %s; leave out --on and TTFLEET_URL",
                reference);
}

enum exit_status api_call_once(const struct options *options, const struct api_operation *operation,
                               struct exchange *exchange, struct error *error)
{
    struct client client;
    enum exit_status status = EXIT_USAGE;
    if (api_call_open(&client, options, error))
        status = api_call_status(client_call(&client, operation, exchange), exchange, error);
    client_fini(&client);
    return status;
}

answer_printer *api_call_choose_printer(const struct options *options, answer_printer *print_table,
                                        struct error *error)
{
    const char *format = options_text(options, "--format");
    if (!format || text_equals(format, "table"))
        return print_table;
    if (text_equals(format, "json"))
        return formats_print_json;
    error_set(error, "--format: '%s' is neither table nor json", format);
    return NULL;
}

enum exit_status api_call_to_print(const struct options *options,
                                   const struct api_operation *operation, struct exchange *exchange,
                                   answer_printer *print_table, struct error *error)
{
    answer_printer *print = api_call_choose_printer(options, print_table, error);
    if (!print)
        return EXIT_USAGE;
    enum exit_status status = api_call_once(options, operation, exchange, error);
    if (status == EXIT_DONE)
        print(stdout, exchange->answer);
    return status;
}
