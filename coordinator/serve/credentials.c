#include "coordinator/serve/credentials.h"

#include <netdb.h>
#include <string.h>

#include "common/address.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "coordinator/serve/session.h"

struct cookie_name {
    char text[32];
};

static const char *find_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* A browser shares cookies among a host's ports, so each port's has a name of its own. */
static struct cookie_name name_cookie(struct MHD_Connection *connection)
{
    struct cookie_name name = {"ttfleet_session"};
    struct address address;
    struct error has_no_port;
    const char *host = find_header(connection, MHD_HTTP_HEADER_HOST);
    if (host && address_parse(&address, host, &has_no_port))
        snprintf(name.text, sizeof name.text, "ttfleet_session_%d", address.port);
    return name;
}

struct auth_headers credentials_read(struct MHD_Connection *connection)
{
    struct cookie_name cookie = name_cookie(connection);
    return (struct auth_headers){
        .host = find_header(connection, MHD_HTTP_HEADER_HOST),
        .origin = find_header(connection, MHD_HTTP_HEADER_ORIGIN),
        .authorization = find_header(connection, MHD_HTTP_HEADER_AUTHORIZATION),
        .session = MHD_lookup_connection_value(connection, MHD_COOKIE_KIND, cookie.text),
        .received_s = clock_wall_us() / SECOND_US,
    };
}

static bool uses_tls(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_PROTOCOL) != NULL;
}

static bool comes_from_loopback(struct MHD_Connection *connection)
{
    struct address peer = {0};
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    return info &&
           getnameinfo(info->client_addr, sizeof(struct sockaddr_in6), peer.host, sizeof peer.host,
                       NULL, 0, NI_NUMERICHOST) == 0 &&
           address_is_local(&peer);
}

bool credentials_are_confidential(struct MHD_Connection *connection)
{
    return uses_tls(connection) || (comes_from_loopback(connection) &&
                                    auth_stayed_confidential(credentials_read(connection)));
}

/* With no Path, the cookie goes only to the API, wherever a proxy has put that. */
void credentials_set_cookie(struct MHD_Response *response, struct MHD_Connection *connection,
                            const char *session)
{
    struct buffer cookie = {0};
    buffer_format(&cookie, "%s=%s; Max-Age=%d; HttpOnly; SameSite=Strict",
                  name_cookie(connection).text, session, session[0] ? SESSION_LIFETIME_S : 0);
    if (uses_tls(connection) || auth_origin_is_https(credentials_read(connection)))
        buffer_append_text(&cookie, "; Secure");
    MHD_add_response_header(response, MHD_HTTP_HEADER_SET_COOKIE, cookie.data);
    buffer_fini(&cookie);
}
