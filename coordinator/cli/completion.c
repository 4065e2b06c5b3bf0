#include "coordinator/cli/completion.h"

#include "common/text.h"

static const struct option_rule *find_rule(const struct command *command, const char *flag)
{
    for (const struct option_rule *const *table = command->usage.tables; *table; table++) {
        for (const struct option_rule *rule = *table; rule->flag; rule++) {
            if (text_equals(rule->flag, flag))
                return rule;
        }
    }
    return NULL;
}

/* NULL-terminated, or NULL. */
static const char *const *words_after(const struct command *command, const char *word)
{
    if (text_equals(word, command->name))
        return command->actions;
    const struct option_rule *rule = find_rule(command, word);
    return rule ? rule->choices : NULL;
}

void completion_print(FILE *out, const struct command *command, const char *word)
{
    for (const char *const *next = words_after(command, word); next && *next; next++)
        fprintf(out, "%s\n", *next);
}
