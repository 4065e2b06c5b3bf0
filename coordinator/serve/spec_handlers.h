/* coordinator/serve/spec_handlers.h: the handlers that help to write a spec. None of them changes
 * anything, or sends anything to a target. */
#pragma once

#include "coordinator/serve/handlers.h"

/* spec_handlers.c */
serve_handler handle_describe_spec;
serve_handler handle_list_presets;

/* check_handler.c */
serve_handler handle_check_spec;

/* stored_spec_handlers.c */
serve_handler handle_find_run_spec;
serve_handler handle_find_schedule_spec;
