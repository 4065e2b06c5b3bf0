/* tests/simulation/spools.h: stands in for agent/control/spool.h. A spool outlives its process, and
 * removing a batch from it may fail. */
#pragma once

/* Forgets every spool. */
void spools_clear(void);
