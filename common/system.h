/* common/system.h: what both programs ask of the operating system. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"

#define TTFLEET_VERSION "0.1.0"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_COULD_NOT_RUN = 1,
    EXIT_USAGE = 2,
    EXIT_SLO_MISSED = 3,
    EXIT_INCOMPLETE = 4,
};

/* Raises the open-file limit as far as it goes, and turns the signals for a closed pipe and an
 * oversized file into errors. Call it first. */
void system_prepare_process(void);

int64_t system_open_file_limit(void);

/* Asks the scheduler to run the calling thread as soon as it wakes, by giving it shorter time
 * slices; its share of the CPU stays the same. It needs no privilege, and does nothing before Linux
 * 6.12. */
void thread_set_low_latency(void);

/* Lowers the calling thread's priority, which cannot be raised again. */
void thread_set_low_priority(void);

/* Appends "$VARIABLE/ttfleet", or "$HOME/under_home/ttfleet" as the XDG rules say. */
bool system_user_folder(struct buffer *path, const char *variable, const char *under_home,
                        struct error *error);

/* Fails for a pipe or a device, which may block, or give its text only once. */
bool system_check_rereadable(const char *path, struct error *error);

/* Like `mkdir -p`; new folders are private to the user. */
bool system_make_folder(const char *path, struct error *error);
