/* agent/stream/json_strict.h: whether a text is JSON by RFC 8259, which json_scan.h does not ask.
 *
 * It takes linear time. It does not judge the text's UTF-8, since a server may split a character
 * between two events. No I/O. */
#pragma once

#include "agent/stream/json_scan.h"

/* As scanner_scan, but NULL for NaN, a bad number or escape, or a control character in a string. */
const struct node *scanner_scan_strictly(struct scanner *scanner, struct span text);
