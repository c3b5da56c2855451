# shellcheck shell=bash
# bash completion for holdfast. Subcommands and options are read from its --help, and names from the
# store. Nothing on the line or from the store is ever expanded.

# Splits $1 into `words` and takes their quotes off; COMP_WORDS would split a URL at each colon. The
# last word may be empty. Leaves in `quote` the quote that is still open, and in `escaped` whether
# the line ends in a backslash that has yet to escape something.
_holdfast_split() {
    local i char word='' begun=0
    words=() quote='' escaped=0
    for ((i = 0; i < ${#1}; i++)); do
        char=${1:i:1}
        if ((escaped)); then
            [[ -z $quote || $char == [\\\$\`\"] ]] || word+=\\
            word+=$char escaped=0
        elif [[ $char == \\ && $quote != \' ]]; then
            escaped=1
        elif [[ $char == "$quote" ]]; then
            quote=''
        elif [[ -z $quote && $char == [\'\"] ]]; then
            quote=$char
        elif [[ -z $quote && $char == [[:space:]] ]]; then
            ((!begun)) || words+=("$word")
            word='' begun=0
            continue
        else
            word+=$char
        fi
        begun=1
    done
    words+=("$word")
}

# Whether the option $1 takes the next word as its value, according to `help`.
_holdfast_takes_value() {
    [[ $help =~ $'\n'\ +("$1",\ --[a-z-]+|(-.,\ )?"$1")\ [A-Z] ]]
}

# Sets `store` to the last --store on the whole line, which may come after the cursor. The options
# end at the word number $1, which is being completed, or at an operand after it.
_holdfast_find_store() {
    local words quote escaped i
    _holdfast_split "$COMP_LINE"
    for ((i = 1; i < ${#words[@]}; i++)); do
        case ${words[i]} in
        --) break ;;
        --store=*) store=("${words[i]#*=}") ;;
        --store) store=("${words[++i]-}") ;;
        -?*) ! _holdfast_takes_value "${words[i]}" || ((++i)) ;;
        *) ((i <= $1)) || break ;;
        esac
    done
}

# Offers the names that begin with `current`, for the subcommand `path` of the program $1. $2 is the
# end of that word as it was typed, which is the part that readline replaces.
_holdfast_offer_names() {
    local typed=$2 store=() names name escape status=0
    _holdfast_find_store $((${#words[@]} - 1))
    names=$(
        ((${#store[@]} == 0)) || export HOLDFAST_STORE=${store[0]}
        "$1" __names "${path[*]}" "$current" 2>/dev/null
    ) || status=$?
    ((status == 64)) || compopt +o default 2>/dev/null # a name is no file

    case $quote in
    \') escape="s/'/'\\\\''/g" ;;
    \") escape='s/[\\$`"]/\\&/g; s/!/"\\!"/g' ;;
    *) escape='s/[][ !"#$&'\''()*;<>?\\^`{|}~]/\\&/g' ;;
    esac
    ((!escaped)) || typed=${typed%\\}
    while IFS= read -r name; do
        name=$typed$name
        # Readline takes a quote at either end for the one that opens or closes the word.
        [[ -z $quote || $name != "$quote"* ]] || name=$quote$name
        [[ -z $quote || $name != *"$quote" ]] || name+=$quote
        COMPREPLY+=("$name")
    done < <(
        while IFS= read -r name; do
            [[ -z $name || ($name == -* && $options_ended == 0) ]] ||
                printf '%s\n' "${name#"$current"}"
        done <<<"$names" | LC_ALL=C sed "$escape"
    )
}

_holdfast() {
    local words quote escaped path=() help word choices
    local operands=0 is_value=0 options_ended=0
    _holdfast_split "${COMP_LINE:0:COMP_POINT}"
    local current=${words[-1]}
    COMPREPLY=()
    help=$("$1" --help 2>/dev/null) || return 0

    for word in "${words[@]:1:${#words[@]}-2}"; do
        if ((is_value)); then
            is_value=0
        elif [[ $word == -- ]]; then
            options_ended=1
        elif [[ $word == -?* ]] && ((!options_ended)); then
            ! _holdfast_takes_value "$word" || is_value=1
            [[ ${word%%=*} != --handle ]] || operands=1 # it stands for the NAME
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
    elif [[ $help == *$'\nSubcommands:'* ]]; then
        choices=$(sed -nE '/^Subcommands:/,/^$/s/^  ([a-z-]+).*/\1/p' <<<"$help")
    elif ((operands == 0)); then
        _holdfast_offer_names "$1" "${2-}"
        return 0
    elif [[ $help == *"[--] COMMAND"* && $current != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return 0
    fi
    for word in ${choices-}; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$word")
    done
}

complete -o default -F _holdfast holdfast
