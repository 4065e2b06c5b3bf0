#compdef ttfleet ttfleet-agent
# Commands and flags, with their meanings, come from the programs' own --help.

local -a call=(${~words[1]}) entries
[[ $service == ttfleet && $CURRENT -gt 2 ]] && call+=($words[2])

if [[ $PREFIX == -* || ($service == ttfleet && $CURRENT -eq 2) ]]; then
    entries=(${(f)"$($call --help 2>/dev/null | sed -nE 's/^  ([-a-z]+)( [^ ]+)*  +/\1:/p')"})
    _describe 'command or flag' entries
elif [[ $CURRENT -eq 3 && $words[2] == fleet ]]; then
    compadd init invite revoke
elif [[ $CURRENT -eq 3 && $words[2] == schedule ]]; then
    compadd add list rm
else
    _files
fi
