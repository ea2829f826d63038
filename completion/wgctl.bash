# Bash completion for wgctl. Commands, options and the meaning of each operand come from --help.
# shellcheck shell=bash disable=SC2034 # _init_completion sets cur, prev, words and cword.

# Offers each line of the input. Not through `compgen -W`, which would run a name like "$(reboot)".
_wgctl_offer() {
	local line quoted
	while IFS= read -r line; do
		printf -v quoted %q "$line"
		if [[ $line && $quoted == "$cur"* ]]; then
			COMPREPLY+=("$quoted")
		fi
	done
}

_wgctl_interfaces() {
	local file
	for file in "$1"/*.conf /var/run/wireguard/*.sock; do
		if [[ -e $file ]]; then
			file=${file##*/}
			printf '%s\n' "${file%.*}"
		fi
	done | sort -u
}

# Reads a list of peers in wgctl's indented JSON, and prints each one's name or, failing that, its key.
_wgctl_peers() {
	local line name='' key='' field='^ *"(name|public_key)": "(.*)",?$'
	while IFS= read -r line; do
		if [[ $line =~ $field ]]; then
			printf -v line %b "${BASH_REMATCH[2]//\\\"/\"}"
			if [[ ${BASH_REMATCH[1]} == public_key ]]; then
				key=$line
			elif [[ ${BASH_REMATCH[2]} != *'\uD'[89AB]* ]]; then # Bash cannot join surrogates.
				name=$line
			fi
		elif [[ $line == *'}'?(,) && $key ]]; then
			printf '%s\n' "${name:-$key}"
			name='' key=''
		fi
	done
}

_wgctl_commands() {
	"$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\( [a-z]\+\)\?\)  .*/\1/p'
}

_wgctl() {
	local cur prev words cword
	_init_completion || return
	local program=${words[0]/#\~/$HOME} commands command=("${words[1]}") help i
	commands=$(_wgctl_commands "$program")

	if ((cword == 1)); then
		_wgctl_offer < <(cut -d ' ' -f 1 <<<"$commands" | uniq; printf '%s\n' --help --version)
		return
	fi
	if [[ $'\n'$commands == *$'\n'"${words[1]} "* ]]; then
		if ((cword == 2)); then
			_wgctl_offer < <(grep -F -- "${words[1]} " <<<"$commands" | cut -d ' ' -f 2)
			return
		fi
		command+=("${words[2]}")
	fi
	help=$("$program" "${command[@]}" --help 2>/dev/null) || return

	local dir=/etc/wireguard socket=() operands=() kinds kind=''
	for ((i = ${#command[@]} + 1; i < cword; i++)); do
		if [[ ${words[i]} != -* ]]; then
			operands+=("${words[i]}")
		elif [[ $help =~ $'\n  '"${words[i]} "([A-Z][^ ]*) ]]; then
			((++i == cword)) && kind=${BASH_REMATCH[1]}
			[[ ${words[i - 1]} == --dir ]] && dir=${words[i]/#\~/$HOME}
			[[ ${words[i - 1]} == --socket ]] && socket=(--socket "${words[i]}")
		fi
	done
	if [[ $kind == NAME ]]; then
		return # An option's NAME is a new one.
	elif [[ ! $kind && $cur == -* ]]; then
		_wgctl_offer < <(sed -n '/^Options:/,/^$/s/^  \(--[^ ]*\).*/\1/p' <<<"$help"; echo --help)
		return
	elif [[ ! $kind ]]; then
		read -ra kinds < <(sed -n "/^Usage:/{s/.*wgctl ${command[*]}//; s/[][]//g; p}" <<<"$help")
		kind=${kinds[${#operands[@]}]-}
	fi

	case $kind in
	NAME) _wgctl_offer < <(_wgctl_interfaces "$dir") ;;
	DIR) _filedir -d ;;
	PATH | *FILE* | *CARD*) _filedir ;;
	PEER)
		if [[ ${command[*]} == 'peer remove' ]]; then
			_wgctl_offer < <("$program" peer list --json --dir "$dir" -- "${operands[0]}" 2>/dev/null | _wgctl_peers)
		elif [[ ${command[0]} != peer ]]; then
			_wgctl_offer < <("$program" status --json "${socket[@]}" -- "${operands[0]}" 2>/dev/null |
				sed '1,/^ *"peers": \[/d' | _wgctl_peers)
		fi
		;;
	esac
}

complete -F _wgctl wgctl
