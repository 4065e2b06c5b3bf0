/* common/jwt.h: what a JSON Web Token says of itself. Nothing here checks its signature. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether it has the form of one: three parts, of which the first is a JSON object. */
bool jwt_is_token(const char *text);

/* Its `exp`, in Unix microseconds; 0 if it is no such token, or has none. */
int64_t jwt_expiry_us(const char *text);
