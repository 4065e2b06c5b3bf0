/* coordinator/api/note_handlers.h: the API's handlers for notes, which need only the store. Any
 * thread may call them, as those in store_handlers.h. */
#pragma once

#include "coordinator/api/store_handlers.h"

store_handler store_handle_list_notes;
store_handler store_handle_add_note;
store_handler store_handle_remove_note;
