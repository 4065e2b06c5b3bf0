/* coordinator/serve/spec_handlers.h: not built yet. */
#pragma once

#include "coordinator/serve/handlers.h"

serve_handler handle_describe_spec;
serve_handler handle_list_presets;
serve_handler handle_check_spec;
serve_handler handle_find_run_spec;
serve_handler handle_find_schedule_spec;
