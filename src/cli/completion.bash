# shellcheck shell=bash
# Bash completion for khist. Subcommands and options come from khist --help, and events and fields
# from khist list, so that it follows the program and the kernel.

# Offers the lines of stdin that begin with the word under the cursor. $1 is a part of that word
# to keep in front of them.
_khist_offer() {
    local line
    while IFS= read -r line; do
        [[ $1$line == "${cur#[\'\"]}"* ]] && COMPREPLY+=("$1$line")
    done
    __ltrim_colon_completions "$cur"
}

_khist_list() {
    "${words[0]}" list "${input[@]}" "$@" 2>/dev/null
}

_khist_fields() {
    local path=${cur##*,} member=()
    [[ $path != *[\>.]* ]] || member=("${path//[\'\"]/}")
    _khist_list "$1" "${member[@]}" | awk '/^    / { print $1 }'
}

_khist_sources() {
    case $cur in
    syscall:* | counter:* | kfunc:?* | uprobe:*:* | usdt:*:*) _khist_list "$cur*" | grep -v '^ ' ;;
    *) _khist_list && printf '%s\n' syscall: kfunc: uprobe: usdt: profile: counter: ;;
    esac
}

_khist_argument() {
    local kept=
    [[ $cur == *,* ]] && kept=${cur%,*},
    case $1 in
    --by | --match | --show)
        _khist_offer "$kept" < <(
            ((${#operands[@]})) && _khist_fields "${operands[0]}"
            printf '%s\n' comm pid ppid tid cpu uid cgroup service container file event func caller kstack ustack
            [[ ${subcommand[*]} != report ]] || echo host
        )
        ;;
    --record) _khist_offer "$kept" < <(_khist_list) ;;
    -o | --output | --input | --save) _filedir ;;
    --cgroup) _filedir -d ;;
    -p | --pid) _pids ;;
    --comm) _pnames ;;
    --format | --backend | --attach | --sort | --unit | --keep)
        # The help of each of these ends in its choices: "a, b or c".
        _khist_offer '' < <(tr -s ' \n' ' ' <<<"$help" | sed "s/.* $1 [A-Z]* //; s/ -.*//" |
            grep -oE '(\w+, )*\w+ or \w+' | sed 's/, \| or /\n/g')
        ;;
    esac
}

_khist() {
    local cur prev words cword help i subcommand=() operands=() input=()
    _init_completion -n := || return
    help=$("${words[0]}" --help 2>/dev/null) || return
    local subcommands with_argument
    subcommands=$(sed -n 's/^  khist \([a-z]*\) \[OPTIONS.*/\1/p' <<<"$help")
    with_argument=$(grep -oE '^ +(-\w, )?--[a-z-]+ [A-Z]' <<<"$help" | grep -oE -- '--?[a-zA-Z][a-z-]*')

    for ((i = 1; i < ${#words[@]}; i++)); do
        if ((i == cword)); then
            continue
        elif [[ ${words[i]} == -- ]]; then
            ((i < cword)) || break
            # _command_offset counts words as bash splits them, at colons too.
            local first=1
            while [[ ${COMP_WORDS[first - 1]} != -- ]]; do ((first++)); done
            _command_offset "$first"
            return
        elif grep -qxF -- "${words[i]}" <<<"$with_argument"; then
            [[ ${words[i++]} == --input ]] && input=(--input "${words[i]}")
        elif ((${#subcommand[@]} + ${#operands[@]} == 0)) && grep -qxF -- "${words[i]}" <<<"$subcommands"; then
            subcommand=("${words[i]}")
        elif [[ ${subcommand[*]}/${#operands[@]}/${words[i]} == top/0/latency ]]; then
            subcommand=(top latency)
        elif [[ ${words[i]} != -* ]]; then
            operands+=("${words[i]}")
        fi
    done

    if grep -qxF -- "$prev" <<<"$with_argument"; then
        _khist_argument "$prev"
    elif [[ $cur == --*=* ]]; then
        prev=${cur%%=*} cur=${cur#*=}
        _khist_argument "$prev"
    elif [[ $cur == -* ]]; then
        _khist_offer '' < <("${words[0]}" "${subcommand[@]}" --help | grep -oE '^ {2,6}(-\w, )?--[a-z-]+' | sed 's/.* //')
    else
        case ${subcommand[*]}/${#operands[@]} in
        /0) _khist_offer '' < <(echo "$subcommands" && _khist_sources) ;;
        top/0) _khist_offer '' < <(echo latency && _khist_sources) ;;
        /1 | top/1) _khist_offer '' < <(_khist_fields "${operands[0]}") ;;
        *latency/0 | list/0) _khist_offer '' < <(sed -n '/^WHAT/,/^$/s/^  \([a-z]*\) .*/\1/p' <<<"$help" && _khist_sources) ;;
        *latency/1) _khist_offer '' < <(_khist_sources) ;;
        report/* | explain/0 | serve/0) _filedir ;;
        esac
    fi
}

complete -F _khist khist
