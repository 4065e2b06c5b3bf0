/* coordinator/analysis/conversation_findings.h: the findings about one target's conversations and
 * its prefix cache. Only target_findings.c calls them. */
#pragma once

#include "coordinator/analysis/evidence.h"

void find_context_exceeded(const struct evidence *evidence);
void find_cache_expiry(const struct evidence *evidence);
