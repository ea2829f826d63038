wgctl(1)

# NAME

wgctl - set up, inspect and repair post-quantum WireGuard tunnels

# SYNOPSIS

*wgctl* _command_ [_argument_]... [_option_]...

*wgctl* [_command_] *--help*

*wgctl --version*

# DESCRIPTION

*wgctl* makes and edits the files that *wgd*(8) reads, and talks to running
daemons. On this page, _name_ is the name of an interface. A _peer_ is given by
its public key or by its name, unless several peers share that name.

A host becomes the peer of another in one of two ways. Either *invite* on one
prints a token for *join* on the other, or both run *init* and give each other's
_card_ to *peer add*.

A card is a text file with a host's two public keys, its name, its tunnel
addresses and its endpoint. It holds no secret, and it survives being sent by
mail. Its fingerprint is a digest of 160 bits that covers every field.

# COMMANDS ON FILES

An edit keeps the file's comments and order. It replaces the file atomically, and
it is safe to run two edits at once. A command that changes a peer or a key also
reloads the daemon that runs from that file. If the daemon refuses the edit, it is
undone, unless it takes access away.

The files are in _/etc/wireguard_. Every command here but *keygen* takes
*--dir* _dir_ to use another directory.

Every command that edits says whether it changed anything. With *--json* it prints one
object, which has *changed*, *reloaded* and the fields named below. Each can be run
twice. Where the second run would fail or do the work again, *--if-needed* makes it
succeed and change nothing. It still fails if what is there differs from the options.

## init _name_ --address _address/length_

Makes a new interface's files: _name_.conf, the Rosenpass keys _name_.pqsk and
_name_.pqpk, and _name_.card. It never overwrites a key.

*--address* _address/length_
	This host's address in the tunnel, with the length of its subnet. The option
	may be repeated.

*--endpoint* _host:port_
	Where peers can reach this host. Without it, they wait for this host to call.

*--port* _port_
	The UDP port to listen on. The default is the endpoint's port, or else a
	random one.

*--tcp-port* _port_
	A TCP port to listen on too, for peers whose UDP is blocked. Cards and tokens
	carry it.

*--name* _text_
	What peers call this host. The default is its host name.

*--gateway* off|route|nat
	Forward for the peers: see *Gateway* in *wgd.conf*(5).

The JSON has *card*, *name*, *public_key* and *fingerprint*.

## set _name_

Changes the interface's settings. *--gateway*, *--kill-switch*, *--excluded-ips*, *--dns*,
*--mtu*, *--port*, *--tcp-port*, *--hybrid* and *--threads* each set the key of *wgd.conf*(5) that they
are named for. The value _none_ takes it out of the file. A new port also goes on the card.

## invite _name_ _peer_

Prints a token with which one host can join, alone on standard output. The token
is a secret, and is not kept. Until it is used, the file has a peer with
*InvitedUntil* that passes no packet. *peer remove* revokes it.

*--expires* _time_
	How long the token is good: a number and _s_, _m_, _h_ or _d_, up to a year.
	The default is _1d_. An invitation that has expired keeps its addresses until
	it is removed, or its name is invited again.

It also takes the options of *peer new*, but for *--qr* and *--output*. The JSON has
*token*, *name*, *addresses*, *expires* and *fingerprint*.

## join _name_

Reads a token from standard input, and shows what it sets. It then makes this
host's keys, writes _name_.conf, and hands the public keys to the inviter. It
succeeds once it has had a session under those keys. It asks no question.

It never overwrites a file, and writes none until the inviter has answered. From
then on the files stay, and the same token goes on with them. It gives up after
15 seconds without an answer. A route that lies within a network which this
host is on is left out, with a warning. If such a network has the guest's or the
inviter's tunnel address, the token is refused and stays good.

*--start*
	Enable and start the systemd unit. Without systemd, or with *--dir*, print the
	command that starts the tunnel.

*--dry-run*
	Only show what the token sets.

*--fingerprint* _digits_
	Refuse an inviter with any other fingerprint. It is that of the inviter's card.

*--if-needed*
	Succeed if no token comes and _name_.conf exists, as after *invite --if-needed*.

*--json*
	Print *name*, *inviter*, *endpoint*, *fingerprint*, *addresses*, *routes*,
	*routes_left_out*, *dns*, *rosenpass*, *expires*, *config*, *public_key*,
	*joined* and *started*. A token that is refused before any call prints nothing.

## card _name_

Writes _name_.card again and prints its fingerprint. It takes *--endpoint*,
*--name* and *--json* as *init* does, and remembers a new endpoint or name in a
comment in _name_.conf.

## keys replace _name_

Gives this host new WireGuard and Rosenpass keys, and writes its card. The old keys are
gone at once. Each peer is cut off until it takes the card with *peer add --replace*.
After a kill the file has the old keys or the new ones, and the next run finishes the job.
Open invitations expire, since their tokens name the old keys.

*--rosenpass-only*
	Keep the WireGuard key, so that peers without Rosenpass stay connected.

*--old-key* _key_
	Do nothing unless this is still the host's public key, so that a script can run twice.

## peer add _name_ _file_.card

Adds a Rosenpass peer, and prints the card's fingerprint. The file _-_ is standard input.
The peer gets the card's first address in each of this interface's subnets, unless
*--allowed-ips* gives it one there. The command
refuses an address that belongs to this host or to another peer.

If the file has the peer already, the peer is upgraded in place. It keeps its addresses
and endpoint, and the command says where the card differs. If its key file is lost or
damaged, that is restored.

The JSON has *name*, *public_key*, *allowed_ips*, *differs*, and what the *card* says.

*--dry-run*
	Only show the card, its fingerprint, and what the peer would get.

*--public-key* _key_
	In place of a card, add a peer without Rosenpass. It gets *--allowed-ips*, or else the
	next free address.

*--fingerprint* _digits_
	Refuse a card with any other fingerprint.

*--name* _text_
	What to call the peer. The default is the name on the card.

*--allowed-ips* _list_
	More prefixes to route to the peer.

*--endpoint* _host:port_
	Where to reach the peer, in place of the card's endpoint.

*--keepalive* _seconds_
	Send to the peer this often, to keep a NAT open. The default is 25 for a new
	peer that has an endpoint, if this host has none.

*--optional*
	Allow a session without Rosenpass while the peer does not speak it. This sets
	*RosenpassRequired* to false; read the warning in *wgd.conf*(5).

*--replace*
	Take a known peer's new address, endpoint or Rosenpass key from its card, or upgrade
	a peer that has another name or that *peer new* made. With *--name*, also give that
	peer a new WireGuard key. It keeps its networks and limits. This needs options
	because anyone can put a peer's name or public key on a card.

## peer new _name_ _peer_

Adds a *classical* peer for a phone or another stock client, with the next free
address and a preshared key. It prints the client's configuration file. That file
holds the client's private key, of which this host keeps no copy.

*--qr*
	Print the file as a QR code.

*--output* _file_
	Write it to a new file.

*--endpoint* _host:port_
	Where the client reaches this host. The default is the endpoint on this
	host's card.

*--routes* _list_
	What the client sends through the tunnel, which becomes its *AllowedIPs*. The
	default is this interface's subnets and the networks behind its other peers. A
	default route of one family brings that of the other. This does not restrict
	what the client may send.

*--address* _address_
	The client's address, in place of the next free one of each family. The option
	may be repeated.

*--dns* _list_
	The client's DNS servers and search domains.

*--keepalive* _seconds_
	Make the client send this often, to keep its NAT open. The default is 25, and _off_
	spares a phone's battery if nobody needs to call it.

*--replace*
	Cut off the peer or invitation of this name at once. The new client gets its name,
	prefixes and limits, but is not paused, and is told what it was told. An option changes that, and its
	value _none_ brings back the default.

*--if-needed*
	If there is such a peer, print nothing and change nothing. With *--replace*, do
	so only if it is an open invitation.

The JSON has *name*, *addresses*, *public_key* and, without *--output*, the file as *config*.

## peer set _name_ _peer_

Changes a peer, and says whether that changed the file. The peer keeps its session
where it can. The value _none_ takes a setting out of the file.

*--name* _text_
	A new name.

*--add-ips* _list_, *--remove-ips* _list_
	Prefixes to route to the peer, and to take away from it. Only the very prefixes that
	are named go. An edit that adds one is undone whole if the daemon refuses it.

*--only* _list_
	The only addresses that it may exchange packets with: *AllowedDestinations*.
	*peer add*, *peer new* and *invite* take this too. The last two also make it the
	client's routes, unless they are given *--routes*, which restricts nothing.

*--disable*, *--enable*
	Pause the peer, and end the pause.

*--expires* _time_
	When its access ends: a length of time such as _30d_, or a time in RFC 3339.

*--endpoint*, *--tcp-endpoint*, *--keepalive*, *--hybrid*, *--rosenpass-endpoint*, *--rosenpass-protocol*, *--rosenpass-required*, *--rosenpass-key-out*, *--rosenpass-key-label*
	Each sets the key of *wgd.conf*(5) that it is named for.

*--preshared-key* _file_
	Set *PresharedKey* from a file, or from standard input for _-_.

*--if-needed*
	Find the peer under its new name too, and leave an *Expires* that comes no later than
	a length of time would make it.

The JSON has *public_key*.

## peer list _name_

Lists the peers in the file. The kind of each is _post-quantum_, _optional_ or
_classical_, which says whether it has Rosenpass, and nothing of its handshake.
One that passes nothing is _invited_, _disabled_ or _expired_.
With *--json*, each peer has the fields *name*, *public_key*, *kind*,
*endpoint*, *allowed_ips*, *allowed_destinations* and *expires*.

## peer remove _name_ _peer_

Removes a peer. Comments that you wrote stay in the file.

## upgrade _name_

Adds Rosenpass keys to a file that has none, and writes the card. It takes
*--endpoint* and *--name* as *init* does. Stock tools refuse the file afterwards,
so run it with *wgd*. A peer has no Rosenpass until you add its card.
_docs/rosenpass.md_ shows how to convert a link while it is in use.

## import _name_ _file_.toml

Turns the configuration of stock Rosenpass into _name_.conf, and copies the keys
beside it. The peers need no change. Run it in the directory that Rosenpass runs
in, so that relative paths mean the same. A peer's _protocol_version_ and _osk\__
settings become *RosenpassProtocol* and *RosenpassKeyLabel*.

*--wireguard* _file_
	The tunnel's file for *wg* or *wg-quick*. If that is _name_.conf itself, it is
	changed in place. Without this option, the result is for *wgd --keys-only*.

*--rosenpass-endpoint* _host:port_
	Where the Rosenpass of a peer listens, if the set-up does not say. Give it once for
	each such peer, in order, with _none_ for one that cannot be called. At a terminal the
	command asks. Without it, wgd must wait up to 130 seconds for that peer after a start.

## import _name_ rp exchange _argument_...

Does the same, from the key directories and the arguments of the *rp* script.

*--address* _address/length_
	This host's address in the tunnel, which *rp* does not know.

## keygen _dir_

Writes the secret keys _wgsk_ and _pqsk_ with mode 0600, and the public keys _wgpk_
and _pqpk_, in the formats of *rp* and Rosenpass 0.2. It makes _dir_ if that is
missing. If any of the four files exists, it writes none.

## boot _name_

Runs a tunnel as the first process of a container. It becomes *wgd* with
_/run/secrets/name.conf_, or else with _/etc/wireguard/name.conf_. If there is a token
in _/run/secrets/name.token_, it first joins with that, once. See
_docs/guides/containers.md_.

# COMMANDS ON DAEMONS

These commands open a daemon's control socket, so they need root. But the group
_wgd-status_ is enough for *status*, *events*, *check* and *metrics*. Where _name_ is
optional, leaving it out means every running *wgd*. The sockets of other WireGuard
programs are mentioned and skipped. A daemon that does not answer for 5 seconds
counts as hung.

*--socket* _path_
	Use this socket, which belongs to a daemon run with *--keys-only*. You then
	need _name_ only before a _peer_.

*--json*
	Make *status*, *events*, *check* or *doctor* print JSON, in ASCII. Later
	versions may add fields, so ignore those that you do not know.

## status [_name_]

Shows a line for each peer: its name, tunnel address, endpoint and protection, how long
ago it was heard, and its traffic. The protection is that of the session that sends now:
_post-quantum_, _classical_ or _none_. Its layers come last, and then the reason if the
peer lacks the protection that it is configured for. The line also says if the peer is on
TCP, or on a path that needs packets cut.

The JSON is a list of interfaces, each with its *peers*. _docs/control.md_ lists
the fields.

*--watch*
	Redraw every second until a daemon stops, with rates and a graph of the last
	16 seconds. The busiest peers come first. With *--json*, print one line every second.

*--wide*
	Also show the age of the Rosenpass key, the time until the next rotation, and the
	number of exchanges.

## events [_name_ [_peer_]]

Prints a line whenever a peer's protection or reason changes, or it gets a new key
or a new endpoint. It runs until the daemons stop, and it does not notice a daemon
that starts later. With *--json*, each line is an object with the fields *time*,
*interface*, *event* and *peer*.

## check [_name_ [_peer_]]

Exits with status 0 only if each peer has a session with the protection that it
requires. It also fails if no daemon runs, or if an interface has no peer. It sends
no traffic, so an idle peer without Rosenpass counts as down unless it has a
*PersistentKeepalive*.

It also fails for a peer whose traffic the file or the routes keep from flowing. The
*reason* is then the symptom that *doctor* would report.

The JSON is a list of interfaces with the fields *name*, *ok* and *peers*. A peer
has *name*, *public_key*, *ok*, *protection*, *reason* and *reason_text*.

## metrics [_name_]

Prints the counters in Prometheus's text format. See *METRICS*. Without _name_, this
and *check* also count a tunnel that has crashed or is held, or whose unit is enabled.

*--listen* [_port_ | _address_:_port_]
	Serve them over HTTP at /metrics, until it is stopped. The default is
	127.0.0.1:9586.

## doctor _name_ [_peer_]

Looks for faults, and names the likely causes of each with their fixes. It exits
with status 1 if it finds a fault. See *DOCTOR*.

*--dir* _dir_
	Where to look for _name_.conf if no daemon runs.

## rekey _name_ [_peer_]

Exchanges a new Rosenpass key now, and waits up to 15 seconds until that key is in
use. Without _peer_, it does so for every Rosenpass peer, eight at a time.

## reload _name_

Makes the daemon apply its file again, as *wgd.conf*(5) describes. If the file has
a fault, the command names the line and exits with status 2. It does the same if the
file is applied but a peer is blocked.

# DOCTOR

*doctor* reads the daemon's status, its file and key files, and the kernel's
forwarding settings, and it looks up the names of endpoints. If it cannot see some
key files, such as a unit's credentials, it says how many.

It asks the kernel where a packet for each allowed prefix would go, and names the
route or rule that takes it elsewhere. A route that has lost to a full tunnel gets a
note. So does a prefix that goes elsewhere when *Table* is not _auto_.

On a gateway it reads the firewall's rules, those of iptables included, and needs no
traffic. It blames a chain only if no packet of the kind could pass it. It takes a host for
a gateway if *Gateway* or a hook says so, if a peer was told to route other networks to it,
or if several peers call it. *Gateway* = _off_ rules the last two out. It does not read the
rules of iptables-legacy.

It sends one datagram to each peer's endpoint, which the peer counts as dropped,
and it pings the peer through the tunnel. If a peer is not up, it also calls that port
by TCP, and sends a datagram to port 33434 of that host. It changes no setting. A healthy tunnel
takes under a second and a faulty one up to half a minute, plus the time for DNS.

Both protocols answer a wrong key with silence. The host that calls therefore often
cannot tell causes apart, and *doctor* then lists them all. The host that is called
sees more, so run *doctor* on both while one of them tries to send.

|[ *cause*
:< *what doctor sees*
|  bad_file
:  The file does not load, or a peer's section has a mistake. The text names the line.
|  stripped
:  The file has no Rosenpass keys, although those that wgctl made lie beside it.
|  not_reloaded
:  The daemon differs from its file.
|  hook_hangs
:  A hook has been running for 5 seconds or more.
|  hooks_changed
:  An up hook has changed since the start.
|  other_route
:  A packet for an allowed prefix would not enter the tunnel.
|  other_block
:  Another tunnel's block holds the datagrams for a peer.
|  routing_loop
:  Datagrams for a peer would enter that peer's own tunnel.
|  ipv6_outside
:  The tunnel takes all of IPv4, and the host has an IPv6 default route.
|  no_endpoint
:  The peer has no endpoint, and cannot be expected to call us.
|  udp_blocked
:  The peer's host answers TCP, and no UDP at any port that was tried.
|  tcp_closed
:  A TcpEndpoint takes no call. The first four are tried.
|  apparmor
:  AppArmor confines wg, and wg cannot reach the control socket.
|  endpoint_unreachable
:  The port is closed, there is no route, or nothing answers.
|  wrong_wireguard_key
:  Nothing answers. The called host gets handshakes for or from an unknown key.
|  wrong_rosenpass_key
:  The same happens with Rosenpass messages.
|  no_rosenpass
:  Rosenpass gets no answer, although the peer may answer WireGuard.
|  hybrid_differs
:  One side requires the hybrid handshake, and the other lacks it or has it off.
|  hybrid_lost
:  The path drops hybrid handshakes, whole and in parts.
|  preshared_key_differs
:  Messages name the peer, and then fail to decrypt.
|  profile_differs
:  Rosenpass messages have another length or hash.
|  key_not_installed
:  Exchanges succeed, but WireGuard handshakes fail under their keys.
|  one_way_loss
:  Exchanges or handshakes begin, but do not finish.
|  our_clock_went_back
:  WireGuard handshakes get no answer.
|  peer_clock_went_back, replay
:  Authentic handshakes arrive with an old timestamp.
|  outside_allowed_ips
:  In the last 90 seconds, the peer sent from an address that it may not use.
|  clock_unset
:  This host's clock shows a time that has long passed.
|  path_mtu
:  Pings of full size are lost, or the path would fragment them.
|  forwarding_off
:  Forwarding is off on a gateway, or while packets arrive for other hosts.
|  no_nat
:  A peer was told to use this host as its exit, and nothing masquerades it.
|  firewall
:  This host's firewall drops calls to our port, or the packets that it is to forward.
|  name_unresolved
:  An endpoint's name does not resolve.
|  not_running, link_down, no_private_key
:  These mean what they say.

A silent peer may simply have left. Silence therefore counts as a fault only if the
file has an endpoint for the peer, or if you name the peer on the command line.
With *--keys-only* there is nothing to ping, so a peer that falls silent shows only
at the next exchange.

These signs are evidence rather than proof. Anyone can send a handshake under a
wrong key. The kernel counts discarded IPv4 packets for the whole host, so stray
traffic on another interface can look like _forwarding_off_.

The JSON has the fields *interface*, *findings* and *notes*. A note says what could
not be decided. It has *text*, and the peer's *name* and *public_key*, which may be
null. A finding has the same fields, and also *symptom* and *causes*. Each cause
has *cause*, *text* and *fix*. If a shell command mends a finding, it has that as *command*.

# METRICS

Every sample has the label _interface_. The samples of a peer also have the labels
_public_key_ and _name_.

*wgd_up*
	1 if the daemon answers. If it is 0, the exit status is 1.

*wgd_info*
	Always 1, with the labels _version_, _cipher_ and _public_key_.

*wgd_peers*
	The number of peers.

*wgd_drops_total*
	The packets and datagrams that were dropped, by _layer_ and _reason_.

*wgd_log_lines_dropped_total*
	The log lines that were dropped because nobody read them.

*wgd_peer_up*
	1 if the peer has a session with the protection that it requires.

*wgd_peer_protection*
	1 for the _protection_ that the peer has, and 0 for the other two.

*wgd_peer_layer*
	1 for each _layer_ of the session that sends now, and 0 for the others.

*wgd_peer_blocked*
	1, with the label _reason_, while the peer lacks its configured protection.

*wgd_peer_received_bytes_total*, *wgd_peer_sent_bytes_total*
	The peer's traffic, as *wg*(8) counts it.

*wgd_peer_staged_packets*
	The packets that wait for a session.

*wgd_peer_latest_handshake_timestamp_seconds*
	The time of the last handshake. It is absent before the first.

*wgd_peer_rosenpass_exchanges_total*, *wgd_peer_rosenpass_key_age_seconds*
	The number of exchanges and the age of the key, for a peer with Rosenpass.

# EXIT STATUS

The status is 0 for success, 1 for a failure, and 2 for wrong usage or a wrong
configuration.

# ENVIRONMENT

*NO_COLOR*
	If this is set and not empty, the output has no colour. It also has none when
	it does not go to a terminal.

The output is UTF-8. On screen and in metrics, a control character in a name is
written as \\xNN.

# FILES

_/etc/wireguard/name.conf_, _.pqsk_, _.pqpk_, _.card_
	An interface's configuration, its Rosenpass keys and its card.

_/etc/wireguard/name.peers/_
	The Rosenpass public keys of its peers.

_/var/run/wireguard/name.sock_
	Its control socket.

# SEE ALSO

*wgd*(8), *wgd.conf*(5), *wg*(8), the guides in _docs/guides_, and _docs/limits.md_.
