# shellcheck shell=bash
# Bash completion for opscope's tools. Options and their choices come from --help.

_opscope_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
    [[ ${COMPREPLY[0]-} != *[=:] ]] || compopt -o nospace 2>/dev/null
}

_opscope_value() {
    local tool=$1 option=$2 typed=$3 kind
    kind=$("$tool" --help | sed -n "s/^  \(-., \|    \)$option\[\?=\([^] ]*\).*/\2/p")
    case $kind in
    *'|'*) _opscope_offer "${kind//|/ }" "$typed" ;;
    SPEC*) _opscope_offer "$(ophelp | sed -n 's/^\([^ :]*\): (counter.*/\1/p')" "$typed" ;;
    DIR*) compopt -o dirnames 2>/dev/null ;;
    esac
}

_opscope() {
    local tool=$1 line=${COMP_LINE:0:COMP_POINT}
    local word=${line##* }
    COMPREPLY=()
    case ${tool##*/}:$word in
    *:--*=*) _opscope_value "$tool" "${word%%=*}" "${word#*=}" ;;
    *:-*) _opscope_offer "$("$tool" --help |
        sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*=\?\).*/\2/p')" "$word" ;;
    opfleet:*) ((COMP_CWORD > 1)) || _opscope_offer "init push prune" "$word" ;;
    operf:[a-z]* | ocount:[a-z]*) mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
    opreport:[a-z]* | opannotate:[a-z]* | oparchive:[a-z]* | opgprof:[a-z]* | optop:[a-z]*)
        _opscope_offer "archive: session: image: lib-image: image-exclude: event: cpu: tid: tgid:
            comm: thread: state: reason: cgroup: since: until: host: label:
            $(compgen -f -- "$word")" "$word"
        ;;
    esac
}

complete -o default -F _opscope opannotate oparchive opcontrol operf ocount opfleet opgprof ophelp \
    opimport opreport oprofiled optop
