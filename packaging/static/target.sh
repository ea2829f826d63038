# shellcheck shell=bash disable=SC2034 # The scripts that source this use the variables.
# What the static build needs to know of a processor. Source it from the top of the tree.

choose_target() {
	case $1 in
	x86_64) machine=x86_64 gnu=x86_64-linux-gnu debian=amd64 emulator=qemu-x86_64 ;;
	arm64) machine=aarch64 gnu=aarch64-linux-gnu debian=arm64 emulator=qemu-aarch64 ;;
	armhf) machine=armv7l gnu=arm-linux-gnueabihf debian=armhf emulator=qemu-arm ;;
	*) echo "the processor is x86_64, arm64 or armhf, and not '$1'" >&2 && exit 2 ;;
	esac
	[[ $machine != "$(uname -m)" ]] || emulator=''
	out=$PWD/build/static/$1
	prefix=$out/prefix
	# libmceliece keeps this name in its code, so it is found by the path.
	compiler=$machine-musl-gcc
	toolchain=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$machine"
		-DCMAKE_C_COMPILER="$prefix/bin/$compiler" -DCMAKE_STRIP="$gnu-strip"
		-DCMAKE_FIND_ROOT_PATH="$prefix" '-DCMAKE_FIND_ROOT_PATH_MODE_'{INCLUDE,LIBRARY}'=ONLY'
		-DCMAKE_CROSSCOMPILING_EMULATOR="${emulator:-env}")
	export PATH=$prefix/bin:$PATH PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
}
