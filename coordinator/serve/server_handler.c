#include "coordinator/serve/server_handler.h"

#include "common/system.h"
#include "common/url_origin.h"
#include "coordinator/run/key_policy.h"
#include "coordinator/serve/invite_policy.h"

/* A path may hold any bytes, and JSON only UTF-8. */
static json_t *describe_path(const char *path)
{
    char *valid = g_utf8_make_valid(path, -1);
    json_t *described = json_string(valid);
    g_free(valid);
    return described;
}

/* Null if `serve` listens on every interface and has no --public-url. Only a client knows then by
 * which name this machine can be reached. */
static json_t *describe_dial_address(const struct serve_context *context)
{
    struct address address = context->listening->address;
    struct url_origin origin;
    struct error ignored;
    if (address_is_wildcard(&address)) {
        if (!context->public_url || !url_origin_parse(&origin, context->public_url, &ignored))
            return json_null();
        text_clean(address.host, sizeof address.host, origin.host);
    }
    return describe_path(address_describe(&address).text);
}

static json_t *describe_listening(const struct serve_context *context)
{
    const struct address *address = &context->listening->address;
    if (!context->listening->is_listening)
        return json_null();
    return json_pack("{so so}", "address", describe_path(address_describe(address).text),
                     "dial_address", describe_dial_address(context));
}

/* As an absolute path, so that a command that names it works in any folder. */
static json_t *describe_fleet_folder(const char *folder)
{
    if (!folder)
        return json_null();
    char *absolute = g_canonicalize_filename(folder, NULL);
    json_t *described = describe_path(absolute);
    g_free(absolute);
    return described;
}

enum http_status handle_describe_server(struct serve_context *context, struct exchange *exchange)
{
    json_t *server = json_pack("{ss sb}", "version", TTFLEET_VERSION, "has_local_agent",
                               context->has_local_agent);
    json_object_set_new(server, "listen", describe_listening(context));
    json_object_set_new(server, "fleet_folder",
                        describe_fleet_folder(context->listening->fleet_folder));
    json_object_set_new(server, "invite_refusal",
                        invite_policy_describe(context, exchange, INVITE_MAKE));
    json_object_set_new(server, "revoke_refusal",
                        invite_policy_describe(context, exchange, INVITE_REVOKE));
    json_object_set_new(server, "keys", key_policy_describe(context->key_policy));
    exchange->answer = server;
    return HTTP_OK;
}
