#include "coordinator/cli/completion.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/analysis/history_query.h"
#include "coordinator/spec/flags.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The actions of commands, and the choices of flags that are not keys of the spec. */
static const struct {
    const struct command *command;
    const char *word;
    const char *const *next_words;
} COMPLETIONS[] = {
    {&AGENTS_COMMAND, "--format", WORDS("table", "json")},
    {&COMPARE_COMMAND, "--format", WORDS("table", "json")},
    {&FLEET_COMMAND, "fleet", WORDS("init", "invite", "revoke")},
    {&HISTORY_COMMAND, "--by", HISTORY_AXIS_NAMES},
    {&HISTORY_COMMAND, "--format", WORDS("table", "json", "html")},
    {&REPORT_COMMAND, "--format", WORDS("table", "json", "html", "md", "vllm", "jsonl", "csv")},
    {&RUNS_COMMAND, "--format", WORDS("table", "json")},
    {&SCHEDULE_COMMAND, "--format", WORDS("table", "json")},
    {&SCHEDULE_COMMAND, "schedule", WORDS("add", "list", "rm")},
};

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
    for (size_t i = 0; i < ARRAY_LENGTH(COMPLETIONS); i++) {
        if (COMPLETIONS[i].command == command && text_equals(COMPLETIONS[i].word, word))
            return COMPLETIONS[i].next_words;
    }
    enum spec_key key = spec_flags_key_of(find_rule(command, word));
    return key == KEY_NONE ? NULL : key_choices(key);
}

void completion_print(FILE *out, const struct command *command, const char *word)
{
    for (const char *const *next = words_after(command, word); next && *next; next++)
        fprintf(out, "%s\n", *next);
}
