#include "common/cores.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "common/buffer.h"
#include "common/clock.h"

struct hierarchy {
    const char *subfolder;
    const char *quota_file;
    const char *period_file; /* NULL if the period follows the quota in its file */
};

static const struct hierarchy VERSION_1 = {"/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"};
static const struct hierarchy VERSION_2 = {"", "cpu.max", NULL};

/* Adds the file's first line to the text, if it can be read. */
static void append_line(struct buffer *text, const char *folder, const char *name)
{
    struct buffer path = {0};
    char line[64];
    buffer_format(&path, "%s/%s", folder, name);
    FILE *file = fopen(path.data, "re");
    buffer_fini(&path);
    if (!file)
        return;
    if (fgets(line, sizeof line, file))
        buffer_format(text, "%s ", line);
    fclose(file);
}

/* A group without a quota has "max" or -1 there. Part of a core is left out, since a loop that is
 * throttled runs late. */
static int64_t cores_of_group(const struct hierarchy *hierarchy, const char *folder)
{
    struct buffer text = {0};
    append_line(&text, folder, hierarchy->quota_file);
    if (hierarchy->period_file)
        append_line(&text, folder, hierarchy->period_file);
    char *rest = NULL;
    int64_t quota_us = strtoll(buffer_text(&text), &rest, 10);
    int64_t period_us = strtoll(rest, NULL, 10);
    buffer_fini(&text);
    return quota_us > 0 && period_us > 0 ? greatest(1, quota_us / period_us) : INT64_MAX;
}

/* In a container, only the top of the path may exist. */
static int64_t cores_of_lineage(const struct hierarchy *hierarchy, const char *mount,
                                const char *group)
{
    struct buffer folder = {0};
    buffer_format(&folder, "%s%s", mount, hierarchy->subfolder);
    size_t top_length = folder.length;
    buffer_format(&folder, "%s/", group);
    int64_t cores = INT64_MAX;
    for (size_t end = folder.length; end-- > top_length;) {
        if (folder.data[end] != '/')
            continue;
        folder.data[end] = '\0';
        cores = least(cores, cores_of_group(hierarchy, folder.data));
    }
    buffer_fini(&folder);
    return cores;
}

static bool lists_cpu(char *controllers)
{
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    }
    return false;
}

/* The line is "NUMBER:CONTROLLERS:GROUP", and version 2 lists no controllers. */
static int64_t cores_of_membership(char *line, const char *mount)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    if (!group)
        return INT64_MAX;
    if (!controllers[0])
        return cores_of_lineage(&VERSION_2, mount, group);
    return lists_cpu(controllers) ? cores_of_lineage(&VERSION_1, mount, group) : INT64_MAX;
}

int64_t cores_in_quota(const char *membership, const char *mount)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT64_MAX;
    int64_t cores = INT64_MAX;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0)
        cores = least(cores, cores_of_membership(line, mount));
    free(line);
    fclose(file);
    return cores;
}

int64_t cores_available(void)
{
    /* libuv reads the quota itself only from version 1.49 on. */
    return least(uv_available_parallelism(), cores_in_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
