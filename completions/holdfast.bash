# shellcheck shell=bash
# bash completion for holdfast. Subcommands and options are read from its --help.

_holdfast() {
    local line=${COMP_LINE:0:COMP_POINT} words path=() help word choices
    local operands=0 is_value=0 options_ended=0
    # Not COMP_WORDS, which splits a URL at each colon.
    read -ra words <<<"$line"
    [[ $line != *[[:blank:]] ]] || words+=("")
    local current=${words[-1]}
    COMPREPLY=()
    help=$("$1" --help 2>/dev/null) || return 0

    for word in "${words[@]:1:${#words[@]}-2}"; do
        if ((is_value)); then
            is_value=0
        elif [[ $word == -- ]]; then
            options_ended=1
        elif [[ $word == -?* ]] && ((!options_ended)); then
            [[ ! $help =~ $'\n'\ +("$word",\ --[a-z-]+|(-.,\ )?"$word")\ [A-Z] ]] || is_value=1
        elif [[ $help == *$'\nSubcommands:'* ]]; then
            path+=("$word")
            help=$("$1" "${path[@]}" --help 2>/dev/null) || return 0
        elif ((++operands > 1)) && [[ $help == *"[--] COMMAND"* ]]; then
            return 0 # the job's own arguments, which get file names
        fi
    done

    if ((is_value)); then
        return 0
    elif [[ $current == -* ]] && ((!options_ended)); then
        choices=$(sed -nE 's/^  (-.,|   ) (--[a-z-]+).*/\2/p' <<<"$help")
    elif [[ $help == *"[--] COMMAND"* ]] && ((operands == 1)); then
        [[ $current == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return 0
    else
        choices=$(sed -nE '/^Subcommands:/,/^$/s/^  ([a-z-]+).*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _holdfast holdfast
