#!/bin/sh
# Writes a man page for each program and command, from its --help, so that the two always agree.
#   man-pages.sh PROGRAMS_FOLDER OUTPUT_FOLDER
set -eu
here=$(dirname "$0")
PATH=$1:$PATH
output=$2
version=$(ttfleet --version)

# page NAME MORE_SECTIONS COMMAND...
page() {
    name=$1
    more=$2
    shift 2
    help=$("$@" --help)
    printf '%s\n' "$help" |
        awk -v name="$name" -v version="$version" -f "$here/man-page.awk" >"$output/$name.1"
    printf '%s\n' "$more" >>"$output/$name.1"
    gzip -9nf "$output/$name.1"
}

mkdir -p "$output"
for command in $(ttfleet --help | awk '/^  [a-z]/ { print $1 }'); do
    page "ttfleet-$command" "$(printf '.SH SEE ALSO\n.BR ttfleet (1)')" ttfleet "$command"
done
page ttfleet-agent "$(cat "$here/ttfleet-agent.roff")" ttfleet-agent
page ttfleet "$(cat "$here/ttfleet.roff")" ttfleet
