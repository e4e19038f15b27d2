# Completion of the replayring command, for bash. Subcommands and options come from its --help.

_replayring_offer() {
    local typed=${1//\\/} candidate
    typed=${typed#[\"\']}
    # A table's name is any text, so it must never be expanded, as `compgen -W` would do.
    while IFS= read -r candidate; do
        [[ $candidate == "$typed"* ]] || continue
        [[ $1 == [\"\']* ]] || printf -v candidate %q "$candidate"
        COMPREPLY+=("$candidate")
    done
}

_replayring() {
    local program=$1 current=$2 previous=$3 subcommand=${COMP_WORDS[1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _replayring_offer "$current" < <(
            "$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'
            printf '%s\n' --help --version
        )
        return
    fi

    local help operands position=0 i
    help=$("$program" "$subcommand" --help 2>/dev/null) || return
    [[ $help == *"[$previous "* ]] && return # the value of an option
    if [[ $current == -* ]]; then
        _replayring_offer "$current" < <(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$help")
        return
    fi

    read -ra operands < <(sed -n '1{s/ \[-[^]]*\]//g; s/^usage: replayring [a-z]*//p}' <<<"$help")
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -* || $help == *"[${COMP_WORDS[i - 1]} "* ]] || ((++position))
    done
    [[ ${operands[0]} == *... ]] && position=0
    if [[ ${operands[position]} == *NAME* ]]; then
        _replayring_offer "$current" < <("$program" ls --names 2>/dev/null)
    fi
    if [[ ${operands[position]} == *DIR* ]]; then
        compopt -o plusdirs 2>/dev/null
    fi
    # A name with a slash is a table's file.
    if [[ ${operands[position]} == *FILE* || ${operands[position]}$current == *NAME*/* ]]; then
        compopt -o default 2>/dev/null
    fi
    return 0
}

complete -F _replayring replayring
