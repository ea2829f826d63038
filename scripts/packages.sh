# shellcheck shell=bash
# Debian packages, for ./bootstrap and .ci/run: installed, or only unpacked under build/.
# Source it from the top of the tree.

root=$PWD

say() { printf '\n== %s\n' "$*"; }

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		command -v sudo >/dev/null || die "this step needs root, and there is no sudo: $*"
		sudo -- "$@"
	fi
}

is_installed() { [[ $(dpkg-query -Wf '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

update_package_lists() {
	[[ -z ${lists_are_fresh-} ]] || return 0
	# One unreachable source of the user's is no reason to stop: installing will tell.
	as_root apt-get -qq update || true
	lists_are_fresh=yes
}

# install_packages NAME...: without recommendations, because wireguard-tools recommends a kernel.
install_packages() {
	local name missing=()

	command -v apt-get >/dev/null || die "this script is for Debian; elsewhere use cmake directly"
	for name; do
		is_installed "$name" || missing+=("$name")
	done
	((${#missing[@]})) || return 0
	say "Installing ${missing[*]}"
	update_package_lists
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		-o Dpkg::Use-Pty=0 install --no-install-recommends "${missing[@]}" >/dev/null
}

# The mirror that the machine itself gets Debian from.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands this.
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# suite_apt SUITE ARGUMENT...: apt-get for another suite of Debian. Its state is under build/apt,
# so the machine's own configuration and lists stay as they are.
suite_apt() {
	local suite=$1 state=$root/build/apt/$1
	shift
	local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=-
		-o Dir::Etc::preferences=/dev/null -o "Dir::Etc::preferencesparts=$state/empty"
		-o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state/cache"
		-o Dir::State::status=/dev/null -o Acquire::Languages=none
		-o "APT::Sandbox::User=$(id -un)")

	if [[ " ${fresh_suites-} " != *" $suite "* ]]; then
		local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg

		[[ -n $(debian_mirror) ]] || update_package_lists
		mirror=$(debian_mirror)
		[[ -n $mirror ]] || { echo "apt has no Debian mirror configured" >&2 && return 1; }
		mkdir -p "$state"/{lists/partial,cache,empty}
		echo "deb [signed-by=$keyring] $mirror $suite main" >"$state/sources.list"
		"${apt[@]}" update || return
		fresh_suites+=" $suite"
	fi
	"${apt[@]}" "$@"
}

# unpack_packages SUITE DIRECTORY NAME...
unpack_packages() {
	local suite=$1 directory=$2 deb
	shift 2

	mkdir -p "$directory"
	pushd "$directory" >/dev/null || return
	suite_apt "$suite" download "$@" || { popd >/dev/null && return 1; }
	for deb in ./*.deb; do
		dpkg-deb -x "$deb" . && rm "$deb"
	done
	popd >/dev/null || return
}

# wgd needs libmceliece 20241009, which Debian 12 lacks. There, Debian 13's is linked statically.
install_libmceliece() {
	local deps=$root/build/deps

	if (($(. /etc/os-release && echo "${VERSION_ID:-99}") > 12)); then
		install_packages libmceliece-dev librandombytes-dev
	elif [[ ! -e $deps/usr/include/mceliece.h ]]; then
		say "Unpacking Debian 13's libmceliece into build/deps"
		install_packages debian-archive-keyring
		unpack_packages trixie "$deps" libmceliece-dev librandombytes-dev ||
			die "cannot fetch libmceliece from Debian 13"
		find "$deps" -name '*.so' -delete
	fi
}
