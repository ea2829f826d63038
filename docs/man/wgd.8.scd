wgd(8)

# NAME

wgd - a WireGuard tunnel with Rosenpass built in

# SYNOPSIS

*wgd -c* _file_ [*--interface* _name_] [*--check* | *--down* | *--block*]

*wgd -c* _file_ *--keys-only* [*--check*] [*--socket* _path_]

*wgd* [*-f*] _interface_

# DESCRIPTION

*wgd -c* runs the tunnel that a *wgd.conf*(5) file describes, in the foreground.
The file _name_.conf makes the interface _name_, of up to 15 letters, digits and
\_=+.- characters. It needs *CAP_NET_ADMIN* and _/dev/net/tun_; *bash* if the file
has hooks, and *resolvconf* if it has *DNS*. *wg*(8) and *wgctl*(1) work on it.

With _interface_ alone, wgd makes an empty interface for *wg-quick*(8) or another
manager, as wireguard-go does, and goes into the background once that is ready.
Such an interface has no Rosenpass, and goes with the process. Deleting it, or its
control socket, stops the daemon.

There are two processes. The monitor reads files, changes the network and runs hooks.
The engine, *wgd-engine*, handles every packet in a sandbox, under a user id of its
own where the monitor may change user. The monitor replaces an engine that dies
or hangs.

# OPTIONS

*-c*, *--config* _file_
	The configuration file.

*--interface* _name_
	The interface's name, where the file's own name will not do. Give it with
	*--check*, *--down* and *--block* too.

*--check*
	Print the file in canonical form, or _file_:_line_: and what is wrong. Files
	that mean the same print the same bytes: peers and prefixes are sorted, defaults
	left out and secrets hidden, also keys in hooks. It reads the key files, and
	needs neither root nor DNS. The status is 2 if a start would fail for the file's
	sake, or would block a peer.

*--down*
	Stop the tunnel if it runs, remove whatever a crash or a restart left, and lift the
	kill switch. A fault in _file_ is an error only if there is nothing to remove. A
	running daemon reports a failed down hook in its own log and status. An interface
	that is not wgd's, or a tunnel of that name in another network namespace, is left
	alone, with status 1.

*--block*
	Put up the block of *KillSwitch*, and exit. Without that key, do nothing.

*--keys-only*
	Run Rosenpass alone, with no interface and no need for root. Keys go to each
	peer's *RosenpassKeyOut*, or to *RosenpassDevice*. For each key file written,
	standard output gets the _output-key_ line of stock Rosenpass.

*--socket* _path_
	With *--keys-only*, where to put the control socket. Default:
	*$RUNTIME_DIRECTORY*/_name_.sock, or else there is none.

*-f*, *--foreground*
	With _interface_, do not go into the background.

*-h*, *--help*
	Print a summary.

*--version*
	Print the version.

# SIGNALS

*SIGHUP*
	Reload the file, as *wgctl reload* does. See *RELOADS* in *wgd.conf*(5).

*SIGTERM*, *SIGINT*
	Run the down hooks, remove the interface, and exit. A hook that is running gets
	SIGTERM, and SIGKILL 2 seconds later.

*SIGUSR2*
	Exit for a restart. This is as *SIGTERM*, but the tunnel's traffic stays blocked
	until the next start or *--down*, and the next start calls each peer where it was
	last heard.

# AFTER A CRASH

The interface of *wgd -c* stays, without carrier, and its traffic is held. The next
start adopts it, with its endpoints and what *wg* had set, and runs no hook twice. If
the file has changed, the interface follows it as in a reload. *--down* removes the
interface. If _/run_ is full, *wg* can only take access away, and that is recorded.

If _/run/wgd_ has been lost, as when a container is restarted, wgd finds its
interface in the kernel. It then runs the down hooks and the up hooks, as for a
restart.

The crashed daemon may hold its lock, device, ports and socket a moment longer. So
*wgd -c* waits up to 2 seconds for the lock. A start that adopts an interface, *wgd*
_interface_ and *--keys-only* wait as long for the others.

# HOST NAMES

A start waits up to 2 seconds for the names of endpoints, then goes on without
them. No name waits for another. One that has not resolved is asked for again after 1
second, and then less often, down to every 8 seconds. With many names these pauses
grow, so that all of them cost at most ten look-ups a second. When a peer does not
answer, its name is resolved again and each of up to 16 addresses is tried in turn.

These look-ups go round the tunnel, to the name servers and with the search list that
the system had before *DNS* was set, or that other interfaces have since given to
*resolvconf*(8) or systemd-resolved. Where the only server is a cache on this host,
they go to the servers that the kernel has seen that cache ask. A name that DNS does
not know, such as one in _.local_, is then tried with the C library.

# ENVIRONMENT

*LOG_LEVEL*
	_silent_, _error_, _info_, or _debug_ (also _verbose_); any other word means
	_error_. Default: _info_ with *-c*, else _error_. The log goes to standard
	error. With _interface_ and this variable set it goes to standard output, and
	in the background there is no log without it.

*WG_PROCESS_FOREGROUND*
	If _1_, as *-f*.

*WG_TUN_FD*, *WG_UAPI_FD*
	With _interface_: the descriptor of an open TUN device, and of a listening
	control socket, to use in place of new ones.

*WGD_OFFLOADS*
	The offloads that may be used: _none_, or a list out of _tso,uso,gso,gro_.
	Default: all that the kernel has, but without _gso_ on Linux 7.0 to 7.1.4 and
	without _uso_ on 6.2 to 6.8.4, which get them wrong. Where a distribution has
	repaired such a kernel, name all four.

*WGD_CIPHER*
	The cipher's code: _libsodium_, or _avx2_, _avx512_ or _neon_ where the
	processor has them. Default: the widest.

*NOTIFY_SOCKET*, *WATCHDOG_USEC*, *JOURNAL_STREAM*, *RUNTIME_DIRECTORY*, *CREDENTIALS_DIRECTORY*
	As systemd sets them: see *systemd.exec*(5).

Hooks inherit the environment, with the interface's name in *INTERFACE*.

# FILES

_/var/run/wireguard/name.sock_
	The control socket, mode 0600.

_/run/wgd-status/name.sock_
	Tells the status to the group _wgd-status_, if there is one.

_/run/wgd/name.state_
	What the next start needs after a crash or a restart. It has mode 0600.

_/run/wgd/name.lock_
	Held while the tunnel runs.

_/var/lib/wgd/name.clock_
	The latest time that is known, in case the clock is lost. Where that directory
	would not last, it is _.name.clock_ beside the configuration.

# EXIT STATUS

0 for success, 1 for a failure, 2 for wrong usage or configuration. As a systemd
service, some failures also give 2, so that the unit is not started again: a first
start that fails after a hook has run, a start that is stopped, and a stop whose
hook or save fails.

# EXAMPLES

```
wgd -c /etc/wireguard/wg0.conf --check
systemctl enable --now wgd@wg0
WG_QUICK_USERSPACE_IMPLEMENTATION=wgd wg-quick up wg0
```

# SEE ALSO

*wgd.conf*(5), *wgctl*(1), *wg*(8), *wg-quick*(8), _docs/routing.md_ for how traffic
is held, and _docs/security.md_ for what is and is not promised.
