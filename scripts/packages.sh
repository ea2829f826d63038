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

	if ! command -v apt-get >/dev/null; then
		echo "There is no apt here. Going on, in the hope that you have what Debian calls: $*" >&2
		return
	fi
	for name; do
		is_installed "$name" || missing+=("$name")
	done
	((${#missing[@]})) || return 0
	say "Installing ${missing[*]}"
	update_package_lists
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		-o Dpkg::Use-Pty=0 install --no-install-recommends "${missing[@]}" >/dev/null
}

# The mirror that the machine itself gets Debian from. Nothing on any other system.
debian_mirror() {
	command -v apt-get >/dev/null || return 0
	# shellcheck disable=SC2016 # apt expands this.
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# For cmake/sources.cmake, since Debian's archive has the makers' releases too.
use_debian_mirror() {
	[[ -n $(debian_mirror) ]] || ! command -v apt-get >/dev/null || update_package_lists
	WGD_DEBIAN_MIRROR=${WGD_DEBIAN_MIRROR-$(debian_mirror)}
	export WGD_DEBIAN_MIRROR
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

has_libmceliece() { grep -qs mceliece460896pc_enc {"$root/build/deps",/usr/local,/usr}/include/mceliece.h; }

# The system's, if that is new enough. Otherwise it is built, and linked statically.
install_libmceliece() {
	local offered

	! has_libmceliece || return 0
	use_debian_mirror
	offered=$(LC_ALL=C apt-cache policy libmceliece-dev 2>/dev/null | sed -n 's/ *Candidate: \([0-9]\)/\1/p' || true)
	if [[ $offered ]] && dpkg --compare-versions "$offered" ge 0~20241009; then
		install_packages libmceliece-dev
	else
		install_packages ca-certificates python3
		say "Building libmceliece in build/deps"
		cmake/build-mceliece "$root/build/deps" "$(uname -m)" "${CC:-cc}"
	fi
}
