/* coordinator/serve/invite_handlers.h: not built yet. */
#pragma once

#include "coordinator/serve/handlers.h"

serve_handler handle_list_invites;
serve_handler handle_add_invite;
serve_handler handle_revoke_invite;
