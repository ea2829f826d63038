# shellcheck shell=bash
# The real programs that the tests and the benchmark run against, installed into build/peers.
# Each install_NAME function is called as a condition, so it must return its own failures.

peers=$PWD/build/peers

# install_peers NAME...: tests skip a peer that cannot be installed, but CI must have them all.
install_peers() {
	local name log

	mkdir -p "$peers"
	for name; do
		[[ ! -e $peers/$name ]] || continue
		say "Installing the peer $name"
		log=$peers/$name.log
		if ! "install_${name//-/_}" >"$log" 2>&1; then
			tail -n 15 "$log" >&2
			[[ ${CI-} != true ]] || die "cannot install $name"
			echo "Cannot install $name (see $log). What needs it will be skipped." >&2
		fi
	done
}

# The wireguard-go of Debian 12 and 13 is years old. So build the module, or else take unstable's.
install_wireguard_go() {
	if GOBIN=$peers go install golang.zx2c4.com/wireguard@latest; then
		mv "$peers/wireguard" "$peers/wireguard-go"
	else
		unpack_packages sid "$peers/sid" wireguard-go &&
			"$peers/sid/usr/bin/wireguard-go" --version &&
			cp -L "$peers/sid/usr/bin/wireguard-go" "$peers/wireguard-go"
	fi
}

# The version that Tailscale 1.106 pins. Go fetches the toolchain that it asks for, from 1.21 on. So
# with Debian 12's own Go this peer is skipped.
install_tailscale_wireguard_go() {
	local module=github.com/tailscale/wireguard-go@v0.0.0-20261204003109-5d2f71d36889

	command -v go || install_packages golang-go ca-certificates || return
	GOTOOLCHAIN=auto GOBIN=$peers/tailscale go install "$module" &&
		mv "$peers/tailscale/wireguard-go" "$peers/tailscale-wireguard-go"
}

# The newer wg and wg-quick, from unstable. Its wg may need its libc, so it runs through that loader.
install_wireguard_tools() {
	local tree=$peers/sid loader

	unpack_packages sid "$tree" wireguard-tools libc6 || return
	loader=$(find "$tree/usr/lib" -type f -name 'ld-linux*' -print -quit)
	install -D "$tree/usr/bin/wg-quick" "$peers/wireguard-tools/wg-quick" &&
		printf '#!/bin/bash\nexec %q --library-path %q %q "$@"\n' \
			"$loader" "${loader%/*}" "$tree/usr/bin/wg" >"$peers/wireguard-tools/wg" &&
		chmod +x "$peers/wireguard-tools/wg"
}

# Only unpacked, because installing Prometheus would start its server.
install_promtool() {
	unpack_packages trixie "$peers/trixie" promtool && "$peers/trixie/usr/bin/promtool" --version &&
		mv "$peers/trixie/usr/bin/promtool" "$peers/promtool"
}

# install_crate CRATE NAME [OPTION...]: installs the crate's one program as build/peers/NAME.
install_crate() {
	local crate=$1 name=$2
	shift 2

	if ! command -v cargo; then
		# Debian 12's cargo is too old for these crates, but it has a newer one for browsers.
		update_package_lists
		if apt-cache show cargo-web; then
			install_packages cargo-web ca-certificates || return
		else
			install_packages cargo ca-certificates || return
		fi
	fi
	rm -rf "$peers/cargo"
	cargo install --locked --root "$peers/cargo" "$@" "$crate" &&
		mv "$peers"/cargo/bin/* "$peers/$name"
}

install_boringtun_cli() { install_crate boringtun-cli boringtun-cli; }

install_gotatun() { install_crate gotatun-cli gotatun; }

install_rosenpass() {
	install_packages g++ libclang-dev && install_crate rosenpass rosenpass --version '^0.2.3'
}

# The oldest release that builds: 0.2.0 and 0.2.1 do not compile with current Rust.
install_rosenpass_oldest() {
	install_packages g++ libclang-dev && install_crate rosenpass rosenpass-oldest --version 0.2.2
}

# build_release TARGET...: wgd 0.1.0, from this repository's history.
build_release() {
	tree=$peers/release-source
	install_packages git libnftables-dev && mkdir -p "$tree" &&
		git archive c89bd886984a259a7e3666d036164de7dfc0ffa7 | tar -x -C "$tree" &&
		cmake -S "$tree" -B "$tree/build" -DCMAKE_PREFIX_PATH="$PWD/build/deps" &&
		cmake --build "$tree/build" --parallel "$(nproc)" --target "$@"
}

# As a peer, and as the author of old files.
install_wgd_release() {
	local tree

	build_release wgd wgctl &&
		install -D -t "$peers/wgd-release" "$tree"/build/{wgd,wgctl} && rm -r "$tree"
}

# To upgrade from.
install_wgd_release_deb() {
	local tree

	build_release wgd wgctl man &&
		mv "$("$tree/packaging/make-deb" "$tree/build")" "$peers/wgd-release-deb" && rm -r "$tree"
}
