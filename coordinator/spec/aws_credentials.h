/* coordinator/spec/aws_credentials.h: finds AWS credentials where AWS's own tools look.
 *
 * The order is the variables, the credentials file, `credential_process`, and the config file. It
 * asks no server: not STS, SSO, or an instance's or a container's metadata. A profile that needs
 * one is refused, with a way to have AWS's own program do that. No message quotes a secret. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* A profile that is named here wins over the variables' credentials; it may be empty. Gives a new
 * object, or NULL. It has the texts "access_key_id", "secret_access_key" and "session_token", which
 * may be empty; and "expires_us", a Unix time, if that is known. It blocks, on any thread. */
json_t *aws_credentials_read(const char *profile, struct error *error);
