# shellcheck shell=bash disable=SC2034 # The scripts that source this use the variables.
# What makes two builds of one commit the same. Source it from the top of the tree.

version=$(sed -n 's/^project(wgd VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
# The files of the source tarball have the commit's time.
: "${SOURCE_DATE_EPOCH:=$([[ -e .git ]] && git log -1 --format=%ct || stat -c %Y CMakeLists.txt)}"
export SOURCE_DATE_EPOCH LC_ALL=C

# pack FILE ARGUMENT...
pack() {
	tar --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
		--mode=u+w,go=rX --create "${@:2}" | gzip -9n >"$1.new"
	mv "$1.new" "$1"
}
