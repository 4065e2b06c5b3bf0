/* coordinator/import/history_links.h: finds the prompts that continue one history.
 *
 * A log has a row for each request of a conversation, and each row repeats the messages or the text
 * of the one before. Those rows shared a prefix in production, so they must get the same mark
 * against the cache. So must a row that branches off from them. Rows that are merely equal, or that
 * only open alike, are not linked. */
#pragma once

#include "common/plan/attachment.h"

/* Replaces the prompts with ones in which all of a history have the same number as "history", and
 * gives the count of such prompts. */
int64_t history_links_add(struct attachment **prompts);
