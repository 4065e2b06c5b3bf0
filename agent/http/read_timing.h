/* agent/http/read_timing.h: times what libcurl has just read for a transfer, and decides whether
 * its later reads may wait for a batch. Private to this folder. */
#pragma once

#include "agent/http/transfer.h"

/* libcurl may read several times in one pass, so call it for each piece. It sets
 * transfer->read_ns. */
struct read_time transfer_time_read(struct transfer *transfer);

/* For a piece after which the owner allows batches. */
void transfer_note_steady_read(struct transfer *transfer, const struct read_time *time);
