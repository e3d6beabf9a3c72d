# shellcheck shell=bash
# bash completion for cdbx, cdbx-collect, cdbx-print and cdbx-trace.
# Options and commands come from the programs' own help, so they cannot fall behind.

# _cdbx_offer WORD COMPGEN-OPTION...
_cdbx_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "${@:2}" -- "$1")
}

_cdbx_offer_names() {
    compopt -o filenames 2>/dev/null
    _cdbx_offer "$@"
}

_cdbx_offer_options() {
    _cdbx_offer "$2" -W "$("$1" --help | grep -oE '(^ +|[,;] | is )--?[A-Za-z][A-Za-z_-]*' |
        grep -o -e '-.*' | sort -u)"
}

_cdbx_offer_pids() {
    _cdbx_offer "$1" -W "$(cd /proc && echo [0-9]*)"
}

# A program to run, or one of its arguments.
_cdbx_offer_program() {
    _cdbx_offer_names "$1" -f
    if [[ -n $1 && $1 != */* ]]; then
        _cdbx_offer "$1" -c
    fi
}

# Fails unless the previous word is an option that all the programs share.
_cdbx_shared_value() {
    COMPREPLY=()
    case $2 in
    --buildid-dir) _cdbx_offer_names "$1" -d ;;
    --debug) _cdbx_offer "$1" -W 'verbose ordered-events data-convert' ;;
    *) return 1 ;;
    esac
}

_cdbx() {
    _cdbx_shared_value "$2" "$3" && return
    case $3:$2 in
    -c:*) ;;
    -[sx]:*) _cdbx_offer_names "$2" -f ;;
    -:*) _cdbx_offer_pids "$2" && _cdbx_offer_names "$2" -f ;;
    *:-*) _cdbx_offer_options "$1" "$2" ;;
    *) _cdbx_offer_program "$2" ;;
    esac
}

_cdbx_collect() {
    _cdbx_shared_value "$2" "$3" && return
    case $3:$2 in
    -[dC]:*) _cdbx_offer_names "$2" -d ;;
    -[oOg]:*) _cdbx_offer_names "$2" -f ;;
    -p:*) _cdbx_offer "$2" -W 'off on hi lo' ;;
    -[HiMFS]:* | --python:*) _cdbx_offer "$2" -W 'on off' ;;
    -s:*) _cdbx_offer "$2" -W 'on off all calibrate' ;;
    -r:*) _cdbx_offer "$2" -W 'race deadlock all' ;;
    -A:*) _cdbx_offer "$2" -W 'on off copy' ;;
    --engine:*) _cdbx_offer "$2" -W 'auto signal ring' ;;
    -P:*) _cdbx_offer_pids "$2" ;;
    -[hLty]:*) ;;
    *:-*) _cdbx_offer_options "$1" "$2" ;;
    *) _cdbx_offer_program "$2" ;;
    esac
}

_cdbx_print() {
    _cdbx_shared_value "$2" "$3" && return
    if [[ $COMP_CWORD -gt 2 && ${COMP_WORDS[COMP_CWORD - 2]} == -export ]]; then
        _cdbx_offer_names "$2" -f
        return
    fi
    case $3:$2 in
    -export:*) _cdbx_offer "$2" -W 'html perfetto pprof firefox speedscope folded callgrind gprofng' ;;
    -printmode:*) _cdbx_offer "$2" -W 'text csv json' ;;
    -compare:*) _cdbx_offer "$2" -W 'on off' ;;
    -external:*) _cdbx_offer "$2" -W 'show hide' ;;
    -frames:*) _cdbx_offer "$2" -W 'mixed python native' ;;
    -viewmode:*) _cdbx_offer "$2" -W 'user machine' ;;
    -script:* | -outfile:* | -appendfile:*) _cdbx_offer_names "$2" -f ;;
    *:-*) _cdbx_offer "$2" -W "-h -v $("$1" -help | sed -nE 's/^  ([a-z][a-z_-]*) .*/-\1/p')" &&
        _cdbx_offer "$2" -W '--buildid-dir --debug --help --version' ;;
    *) _cdbx_offer_names "$2" -d && _cdbx_offer "$2" -f -X '!*.erg' ;;
    esac
}

_cdbx_trace() {
    _cdbx_shared_value "$2" "$3" && return
    case $3:$2 in
    -[oc]:* | --out:* | --config:*) _cdbx_offer_names "$2" -f ;;
    --pid:*) _cdbx_offer_pids "$2" ;;
    -[abst]:* | --app:* | --buffer:* | --size:* | --time:* | --dropbox:*) ;;
    --:*) _cdbx_offer_program "$2" ;;
    *:-*) _cdbx_offer_options "$1" "$2" ;;
    *)
        if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
            _cdbx_offer_names "$2" -f
        else
            _cdbx_offer "$2" -W 'disk freq idle irq memory memreclaim network pagecache sched signal
                sync syscalls thermal workq'
        fi
        ;;
    esac
}

complete -F _cdbx cdbx
complete -F _cdbx_collect cdbx-collect
complete -F _cdbx_print cdbx-print
complete -F _cdbx_trace cdbx-trace
