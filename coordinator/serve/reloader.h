/* coordinator/serve/reloader.h: reads the schedule files and the token files again, on request. It
 * belongs to the loop, and reads on a worker thread.
 *
 * The schedules change all together or not at all, and so do the tokens. Neither depends on the
 * other, so a bad schedule cannot keep a leaked token valid. */
#pragma once

#include "common/reason.h"
#include "coordinator/serve/recovery.h"
#include "coordinator/serve/tokens.h"

enum reload_part {
    RELOAD_TOKENS,
    RELOAD_SCHEDULES,
    RELOAD_PART_COUNT,
};

/* "the token files" or "the schedule files" */
extern const char *const RELOAD_PART_NAMES[];

struct reload_failure {
    int64_t since_us; /* Unix time; 0 unless the latest reload failed */
    struct reason cause;
};

struct reloader;

/* Copies `recovery`, and borrows what that points to. */
struct reloader *reloader_new(uv_loop_t *loop, const struct recovery *recovery,
                              struct tokens *tokens);

/* If one is under way, another follows it. */
void reloader_start(struct reloader *reloader);

/* No schedule changes after this. Run the loop until it gives true, and only then free the writer.
 */
bool reloader_halt(struct reloader *reloader);

void reloader_free(struct reloader *reloader); /* accepts NULL */

const struct reload_failure *reloader_failure(const struct reloader *reloader,
                                              enum reload_part part);
