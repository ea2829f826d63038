wgd.conf(5)

# NAME

wgd.conf - the configuration file of wgd

# DESCRIPTION

The file is that of *wg-quick*(8), with more keys. Stock tools refuse those, so a file
that asks for a protection never runs without it.
*wgd -c* _file_ *--check* shows how a file is read.

A line is *[Interface]*, *[Peer]*, _Key_ *=* _value_, or empty. *#* begins a
comment. Names ignore letter case. The text is UTF-8 with LF or CRLF, and may have
a byte order mark. Of a repeated key the last counts, unless its entry says that
lines add up. Anything unknown or out of range fails the whole file, with its line.

A _key_ is 44 characters of base64. A _port_ is a number or the name of a UDP
service. A _path_ is relative to the file's directory; a leading *%d/* stands for
systemd's *$CREDENTIALS_DIRECTORY*.

# [INTERFACE]

The section may recur or be left out.

*PrivateKey* = _key_
	Ours, for WireGuard. A hook may set it instead, with *wg set %i private-key*.
	A reload keeps the running key if the file has none.

*ListenPort* = _port_
	For WireGuard and Rosenpass alike. Default: a random one, which a reload keeps.
	That one is given up for another while no peer answers.

*TcpListenPort* = _port_
	Also take peers' calls by TCP, for those whose UDP is blocked. Default: none.

*FwMark* = _number_ | off
	The mark on our datagrams, in decimal or 0x hex. Default: none, or the number
	of the table that a default route gets.

*Address* = _address_[/_length_], ...
	Of the interface. The length defaults to 32 or 128, and may be a dotted netmask.
	Lines add up.

*DNS* = _server_ | _domain_, ...
	Name servers and search domains, given to *resolvconf*(8). Domains without a
	server do nothing. Lines add up.

*MTU* = _bytes_
	From 68 to 65535. Default: 80 less than that of the narrowest route to an
	endpoint, or else of the IPv4 default route, or else than 1500. It follows
	the routes, and is at least 1280 if there is an IPv6 *Address*.

*Threads* = auto | _number_
	How many threads carry packets, from 1 to 64. With _auto_, the default, there is
	one for each core that the affinity and the control group's quota allow, up to
	8, and a thread that gets too little done rests for a second. A change takes
	effect at the next start.

*Table* = auto | off | _number_ | _name_
	Where the routes to *AllowedIPs* go. With _auto_, the default, they go to the
	main table, and a default route gets a table, policy rules and a firewall
	table of its own. With _off_ there are none.

*ExcludedIPs* = _address_[/_length_], ...
	Prefixes that keep their ordinary routes, although *AllowedIPs* covers them. It
	needs *Table* = _auto_, and cannot cut into a subnet of *Address*. Lines add up.

*KillSwitch* = true | false
	Keep the tunnel's traffic blocked after a stop and from boot, until *wgd --down*.
	Under a full tunnel, also block the other family and the local network, except for
	*ExcludedIPs*. It needs *Table* = _auto_. See _docs/routing.md_. Default: false.

*Gateway* = off | route | nat
	With _route_, forward between peers, and between them and this host's networks,
	in each family that the tunnel has. With _nat_, also masquerade what leaves the
	tunnel, and let no call from a public address into it. Neither makes the host a
	router between its other links. See _docs/routing.md_. Default: off.

*PreUp*, *PostUp*, *PreDown*, *PostDown* = _command_
	Run by *bash -e -o pipefail*, with the rights of wgd and the interface's name
	for each *%i*. A *#* ends the command only where bash would see a comment. The
	interface exists during *PreUp*, but is down and has no peers. A failed up hook
	undoes the start; a failed down hook does not stop the removal. Lines add up. A
	reload runs no hook.

*SaveConfig* = true | false
	Write what has changed on the interface back to the file. See *RELOADS*. Default:
	false.

*Hybrid* = auto | true | false
	Whether handshakes have ML-KEM, for every peer that does not say. _auto_, the
	default, has it with each peer that can, and nobody on the path can prevent that.
	_true_ makes no session without it, and a reload to it ends classical sessions.
	_false_ never has it. See _docs/hybrid.md_.

*RosenpassSecretKey* = _path_, *RosenpassPublicKey* = _path_
	Our key pair, as *wgctl*(1) or Rosenpass writes it. Give both or neither. A new
	pair ends the sessions of all Rosenpass peers.

*RosenpassListenPort* = _port_
	A second port, for stock Rosenpass peers. Default: none.

*RosenpassDevice* = _interface_
	Only with *--keys-only*: make each key the peer's preshared key on this
	WireGuard device.

# [PEER]

Sections with the same *PublicKey* merge, and the later one's *AllowedIPs*,
*AllowedDestinations* and *Expires* replace the earlier's. A reload leaves the sessions of an unchanged peer alone.

*PublicKey* = _key_
	The peer's, for WireGuard. Required.

*PresharedKey* = _key_
	WireGuard's preshared key or, with Rosenpass, an input of each exchange.

*AllowedIPs* = _address_[/_length_], ...
	What is routed to the peer, and accepted from it. Lines add up. A prefix under
	two peers goes to the later. A leading *+* or *-* adds or removes one prefix,
	as in *wg*(8).

*Endpoint* = _host_:_port_ | [_address_[%_scope_]]:_port_
	Where to call the peer, until it is heard from elsewhere. A name is resolved
	again whenever the peer does not answer. Default: wait to be called.

*TcpEndpoint* = _host_:_port_ | [_address_[%_scope_]]:_port_
	Where to call the peer by TCP while UDP gets no answer. See
	_docs/bad-networks.md_. Default: none.

*PersistentKeepalive* = _seconds_ | off
	Send this often, to keep a NAT open. Up to 65535. Default: off.

*Hybrid* = auto | true | false
	As under [Interface], whose value is the default.

*AllowedDestinations* = _address_[/_length_], ...
	The only addresses that the peer may exchange packets with, in either
	direction. This host's own addresses are no exception. ICMP errors about its
	allowed packets still reach it, and it may send no IPv4 options, nor IPv6's
	options, routing or authentication headers. The lines of one section add up. *wg*(8) cannot change it, and
	ports are left to the firewall.

*Disabled* = true | false
	With _true_ the peer keeps its addresses, but gets no session.

*Expires* = _time_
	From then on the peer is as if disabled, with no reload. The time is as below.
	If the clock is set past it, that takes up to 10 seconds.

	If a reload fails, a peer that it gives a new one of these three limits is cut
	off meanwhile. Under *SaveConfig*, a peer with any of them that *wg*(8) removes
	keeps its section, disabled and without *AllowedIPs*.

*InvitedUntil* = _time_
	Makes the peer an invitation, which *wgctl invite* writes. It passes no packet.
	Whoever has its keys may replace them with their own, once, before this time,
	and wgd then writes that into this file and applies the file's edits. *wg*(8) does
	not show an invitation. The time is in RFC 3339, such as
	_2030-01-31T17:00:00Z_.

*RosenpassPublicKey* = _path_
	The peer's key. It turns Rosenpass on for this peer, and the keys below need
	it. No two parties may share one. If the file is damaged or missing, this peer is
	blocked and the others go on.

*RosenpassEndpoint* = _host_:_port_
	The peer's Rosenpass port, if it runs the stock program. Default: its WireGuard
	endpoint.

*RosenpassProtocol* = v02-188 | v03-188 | v02-156 | v03-156
	Must be the same on both sides. _v02-188_, the default, is Rosenpass 0.2, and its
	main branch with protocol_version V02. _v03-188_ is that branch with V03. The
	other two are that branch as it was until September 2026.

*RosenpassRequired* = true | false
	With _true_, the default, no data moves without an exchanged key. With _false_
	the link does without while there is none. Anyone who can drop packets can
	force that, so use it only to convert a live link.

*RosenpassKeyOut* = _path_
	Also write each key to this file, in base64 with mode 0600. A key that expires
	is replaced by a random one.

*RosenpassKeyLabel* = _organization_, _label_, ...
	Derive the key under this label, which must be the same on both sides. Default:
	_rosenpass.eu, wireguard psk_.

Changing a peer's Rosenpass key, *PresharedKey*, protocol or label
ends its sessions at once.

# RELOADS

At a reload, whatever the file names wins, and a setting that has been deleted from it
is cleared. A setting that the file has never named stays, such as a preshared key from
a hook. Peers that only *wg* added are removed, but those that an up hook added stay
until the next start.

A reload that fails changes nothing, with one exception: the peers that have been
deleted from the file, or given a new limit, are cut off all the same. If the file cannot be parsed, a peer
counts as deleted only when no line outside a comment has either end of its key.

With *SaveConfig*, wgd first merges the interface into the file. It does so before each
reload and each edit by *wgctl*, at a stop, and at a start after a crash. The peers that
*wg* added are therefore saved, not removed. The merge writes keys, port, mark, peers,
endpoints, added addresses, and *MTU* if the file has one. Comments, host names and
Rosenpass keys stay. Where both the file and the interface have changed a value, the
file wins. The key counts as it stands in the file at that moment. If the file cannot be
read or written at a stop, the changes are kept in _/run/wgd_ for the next start.

# NAMES

These are comments to stock tools.

*# Name =* _text_
	What *wgctl* calls the peer, or this host on its card. It belongs to the
	header right below it, or else to the section that it stands in. One that is
	over 64 bytes or has a control character is ignored. A peer without one takes
	its name from the comments that wg-easy, PiVPN, wireguard-ui and the Prometheus
	exporter write.

*# ClientRoutes*, *# ClientDNS*, *# ClientEndpoint*, *# ClientKeepalive*
	What *wgctl invite* or *peer new* told this peer, if that was not the default. Its
	replacement is told the same.

*# Protection =* _text_
	Marks a peer that *wgctl peer new* made, so that no card upgrades it unasked.

*# PublicEndpoint =* _host_:_port_
	Under *[Interface]*: where peers reach this host, for its card.

# KEYS ONLY

For *wgd --keys-only*, the file needs our key pair, and each peer a
*RosenpassPublicKey*. *PublicKey* is needed only with *RosenpassDevice*.
*RosenpassListenPort* is the only port, random by default, and *Endpoint* stands
in for a missing *RosenpassEndpoint*. Hooks and *SaveConfig* are refused. Other
keys of a tunnel are checked, and then ignored with a warning.

# EXAMPLE

A hub with one Rosenpass peer that runs wgd, and one classical phone:

```
[Interface]
PrivateKey = PRIVATE-KEY
ListenPort = 51820
Address = 10.7.0.1/24
RosenpassSecretKey = wg0.pqsk
RosenpassPublicKey = wg0.pqpk

[Peer]
# Name = laptop
PublicKey = LAPTOP-KEY
AllowedIPs = 10.7.0.2/32
RosenpassPublicKey = laptop.pqpk

[Peer]
# Name = phone
PublicKey = PHONE-KEY
AllowedIPs = 10.7.0.3/32
```

# SEE ALSO

*wgd*(8), *wgctl*(1), *wg*(8), *wg-quick*(8), and _docs/wg-quick.md_ for how wgd
differs from wg-quick.
