/* coordinator/spec/aws_profile.h: one profile's settings in AWS's shared files.
 *
 * The files are those that AWS_SHARED_CREDENTIALS_FILE and AWS_CONFIG_FILE name, or else
 * ~/.aws/credentials and ~/.aws/config. One that does not exist has no profiles. An error never
 * quotes a line of them. Any thread may call these. */
#pragma once

#include <jansson.h>

#include "common/error.h"

struct aws_profile {
    const char *name;
    bool exists;
    json_t *credentials; /* its settings in each file, as texts */
    json_t *config;
};

/* With an empty name, it reads the profile that AWS_PROFILE names, or else the default one, which
 * alone need not exist. The name is borrowed. Call aws_profile_fini whether or not it succeeds. */
bool aws_profile_read(struct aws_profile *profile, const char *name, struct error *error);
void aws_profile_fini(struct aws_profile *profile);

/* From the credentials file, or else the other; may be empty. Borrowed. */
const char *aws_profile_setting(const struct aws_profile *profile, const char *key);

/* The value of the first of two variables that is not empty; may be empty. */
const char *aws_variable(const char *name, const char *older_name);
