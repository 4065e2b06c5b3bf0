# shellcheck shell=bash
# Completion for ttfleet and ttfleet-agent. Commands and flags come from the programs' own --help.

# _ttfleet_choices COMMAND WORD: the fixed words that may follow that word.
_ttfleet_choices() {
    case "$1 $2" in
    *' --api') echo chat completions responses anthropic gemini ollama raw ;;
    *' --arrival') echo poisson constant gamma ;;
    *' --by') echo hour weekday day ;;
    *' --cache') echo prefix none full ;;
    *' --connection') echo reuse fresh ;;
    *' --per') echo fleet region ;;
    'report --format') echo table json html md vllm jsonl csv ;;
    'history --format') echo table json html ;;
    *' --format') echo table json ;;
    'fleet fleet') echo init invite revoke ;;
    'schedule schedule') echo add list rm ;;
    esac
}

_ttfleet() {
    local call=("${1/#\~/$HOME}") typed=$2 previous=$3 command='' words
    if [[ $1 != *-agent ]] && ((COMP_CWORD > 1)); then
        command=${COMP_WORDS[1]}
        call+=("$command")
    fi
    if [[ $typed == -* ]] || [[ $1 != *-agent && -z $command ]]; then
        words="--help $("${call[@]}" --help 2>/dev/null | awk '/^  [-a-z]/ { print $1 }')"
    else
        words=$(_ttfleet_choices "$command" "$previous")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}

complete -o default -F _ttfleet ttfleet ttfleet-agent
