#include "coordinator/serve/invite_handlers.h"

#include "common/json_fields.h"
#include "common/log.h"
#include "coordinator/pki/authority.h"
#include "coordinator/report/invite_list.h"
#include "coordinator/serve/invite_policy.h"

enum http_status handle_list_invites(struct serve_context *context, struct exchange *exchange)
{
    const char *folder = context->listening->fleet_folder;
    if (!folder) {
        exchange->answer = json_pack("{s[]}", "invites");
        return HTTP_OK;
    }
    GArray *invites = authority_list_invites(folder, &exchange->error);
    if (!invites)
        return HTTP_INTERNAL_ERROR;
    exchange->answer = invite_list_describe(invites);
    g_array_unref(invites);
    return HTTP_OK;
}

static const char *const BODY_KEYS[] = {"name", "region", "coordinator", NULL};

static bool check_values(const json_t *body, struct error *error)
{
    const char *name = field_text(body, "name");
    if (!text_is_name(name))
        return FAIL(error, "name: expected " NAME_RULE);
    /* It names a file to download and a word of a command, and ".." cannot stand in a URL. */
    if (name[0] == '.' || name[0] == '-')
        return FAIL(error, "name: it may not begin with '%c'", name[0]);
    if (!text_is_name(field_text(body, "region")))
        return FAIL(error, "region: expected " NAME_RULE);
    return authority_check_address(field_text(body, "coordinator"), error) ||
           FAIL(error, "coordinator: %s", error->text);
}

static enum http_status make_invite(const char *folder, struct exchange *exchange)
{
    const char *name = field_text(exchange->body, "name");
    const char *region = field_text(exchange->body, "region");
    const char *coordinator = field_text(exchange->body, "coordinator");
    struct buffer text = {0};
    if (!authority_invite(folder, name, region, coordinator, &text, &exchange->error)) {
        return authority_has_invite(folder, name)
                   ? DECLINE(exchange, HTTP_CONFLICT, "name: %s", exchange->error.text)
                   : HTTP_INTERNAL_ERROR;
    }
    log_line("made an invite for %s in %s", name, region);
    exchange->answer = json_pack("{ss ss ss}", "name", name, "region", region, "text", text.data);
    buffer_fini(&text);
    return HTTP_CREATED;
}

enum http_status handle_add_invite(struct serve_context *context, struct exchange *exchange)
{
    enum http_status status = invite_policy_check(context, exchange, INVITE_MAKE);
    if (status != HTTP_OK)
        return status;
    if (!exchange_check_text_body(exchange, BODY_KEYS) ||
        !check_values(exchange->body, &exchange->error))
        return HTTP_BAD_REQUEST;
    return make_invite(context->listening->fleet_folder, exchange);
}

enum http_status handle_revoke_invite(struct serve_context *context, struct exchange *exchange)
{
    const char *folder = context->listening->fleet_folder;
    const char *name = field_text(exchange->parameters, "name");
    enum http_status status = invite_policy_check(context, exchange, INVITE_REVOKE);
    if (status != HTTP_OK)
        return status;
    if (!text_is_name(name))
        return DECLINE(exchange, HTTP_BAD_REQUEST, "an invite's name is " NAME_RULE);
    if (!authority_revoke(folder, name, &exchange->error))
        return authority_has_invite(folder, name) ? HTTP_INTERNAL_ERROR : HTTP_NOT_FOUND;
    log_line("revoked the invite of %s", name);
    exchange->answer = json_pack("{ss}", "revoked", name);
    return HTTP_OK;
}
