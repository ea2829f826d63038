# Bash completion for wgd. The options come from --help.
# shellcheck shell=bash disable=SC2034 # _init_completion sets cur and prev.

_wgd() {
	local cur prev words cword
	_init_completion || return

	case $prev in
	-c | --config) _filedir conf ;;
	--interface) ;;
	--socket) _filedir ;;
	--user) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
	*)
		local options
		options=$("${words[0]/#\~/$HOME}" --help | grep -oE '(^|[ [])--?[a-z][-a-z]*' | tr -d ' [' | sort -u)
		mapfile -t COMPREPLY < <(compgen -W "$options" -- "$cur")
		;;
	esac
}

complete -F _wgd wgd
