/* coordinator/serve/invite_handlers.h: lists, makes and revokes the invites in the fleet folder, as
 * `ttfleet fleet` does.
 *
 * A new invite holds a private key, which goes into that one answer and nowhere else. */
#pragma once

#include "coordinator/serve/handlers.h"

serve_handler handle_list_invites;
serve_handler handle_add_invite;
serve_handler handle_revoke_invite;
