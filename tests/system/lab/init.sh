#!/bin/bash
# Process 1 of a test host. It makes /run, /etc, /var/lib and /dev/shm private, then reaps orphans
# until its input closes. The kernel then ends the host's processes and removes its namespaces.
set -eu

mount -t sysfs sysfs /sys
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir -p /run/etc/upper /run/etc/work /run/bin
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work overlay /etc
mkdir -p /run/var/upper /run/var/work
mount -t overlay -o lowerdir=/var/lib,upperdir=/run/var/upper,workdir=/run/var/work overlay /var/lib
rm -rf /var/lib/wgd /etc/resolv.conf /etc/hosts /etc/wireguard /etc/resolvconf
mkdir -m 700 /etc/wireguard
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
echo '127.0.0.1 localhost' >/etc/hosts

# A new namespace inherits some settings from the machine. Addresses must be usable at once.
for scope in all default; do
	echo 0 >"/proc/sys/net/ipv4/conf/$scope/rp_filter"
	echo 0 >"/proc/sys/net/ipv4/conf/$scope/src_valid_mark"
	echo 0 >"/proc/sys/net/ipv6/conf/$scope/accept_dad"
done
echo 0 >/proc/sys/net/ipv4/ip_forward
ip link set lo up

echo ready
read -r _ || true
