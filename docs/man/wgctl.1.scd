wgctl(1)

# NAME

wgctl - set up, inspect and repair post-quantum WireGuard tunnels

# SYNOPSIS

*wgctl* _command_ [_argument_]... [_option_]...

*wgctl* [_command_] *--help*

*wgctl --version*

# DESCRIPTION

*wgctl* makes and edits the files that *wgd*(8) reads, and talks to running
daemons. _name_ is the name of an interface. A _peer_ is a public key or a name;
a name that several peers share is refused.

Two hosts each run three commands, and one public file goes each way:

```
wgctl init wg0 --address 10.7.0.1/24 --endpoint vpn.example.org:51820
wgctl peer add wg0 other.card
systemctl enable --now wgd@wg0
```

# COMMANDS ON FILES

Edits keep comments and order, are atomic, and are safe when two run at once. A
command that changes a peer or a key reloads the daemon that runs from that file.
All but *keygen* take *--dir* _dir_, in place of _/etc/wireguard_.

A file with *SaveConfig* is not edited while another program runs its interface,
after a crash, or while the daemon's keys or peers differ from the file's: a
change would be lost. Endpoints are not compared, since peers roam; as with any
reload, one that *wg* has set gives way to the file's.

## init _name_ --address _address/length_

Writes _name_.conf, the Rosenpass keys _name_.pqsk and _name_.pqpk, and
_name_.card. It never overwrites a key.

A card is a text file with both public keys, a name, the tunnel addresses and the
endpoint. It holds no secret, and survives mail. Its fingerprint, of 160 bits,
covers every field.

*--address* _address/length_
	Ours in the tunnel, with the length of its subnet. May be repeated.

*--endpoint* _host:port_
	Where peers reach this host. Without it they wait for us to call.

*--port* _port_
	To listen on. Default: the endpoint's, or else a random one.

*--name* _text_
	What peers call this host. Default: its host name.

*--json*
	Print the card's path, name, key and fingerprint as JSON.

## card _name_

Writes _name_.card again and prints its fingerprint. Takes *--endpoint*, *--name*
and *--json* as *init* does, and keeps new values in comments in _name_.conf.

## peer add _name_ _file_.card

Adds a post-quantum peer, and prints the card's fingerprint. The peer gets those
of the card's single addresses that lie in our subnets, never one of ours. An
overlap with another peer is refused. A peer that the file has already is
upgraded in place, and keeps its addresses and endpoint. Adding a card again
restores that peer's key file, if it is lost or damaged.

*--fingerprint* _digits_
	Refuse a card with any other fingerprint.

*--name* _text_
	What to call the peer. Default: what the card says.

*--allowed-ips* _list_
	More prefixes to route to the peer.

*--endpoint* _host:port_
	Where to reach it, in place of the card's.

*--keepalive* _seconds_
	Keep a NAT open by sending this often.

*--optional*
	Stay classical while the peer does not speak Rosenpass. Anyone who can drop
	packets can force that, so use it only to convert a live link.

*--replace*
	Let the card change a known peer's Rosenpass key, or upgrade a peer that has
	another name or that *peer new* made. Anyone can put a peer's public key on a
	card, and a false card would cut that peer off.

## peer new _name_ _peer_

Adds a *classical* peer, for a phone or another stock client, with the next free
address and a preshared key. Prints the client's file. That holds its private
key, which is not kept.

*--qr*
	Print the file as a QR code.

*--output* _file_
	Write it to a new file.

*--endpoint* _host:port_
	Where the client reaches us. Default: as on our card.

*--routes* _list_
	The client's *AllowedIPs*. Default: our subnets.

*--address* _address_
	The client's, in place of the next free one.

*--dns* _list_
	The client's DNS servers and search domains.

*--keepalive* _seconds_
	Make the client keep its NAT open.

## peer list _name_

Lists the peers in the file. The kind of each is _post-quantum_, _optional_ or
_classical_. With *--json*, each has *name*, *public_key*, *kind*, *endpoint* and
*allowed_ips*.

## peer remove _name_ _peer_

Removes a peer. Your own comments stay in the file.

## upgrade _name_

Adds Rosenpass keys to a classical file, and writes the card. Takes *--endpoint*
and *--name* as *init* does. Stock tools refuse the file afterwards, so run it
with *wgd*.

To convert a live link, run *upgrade* on both hosts, then *peer add --optional*
on both, then *peer add* again without *--optional*.

## import _name_ _file_.toml

Turns a stock Rosenpass file into _name_.conf, and copies the keys beside it. The
peers need no change. Run it from the directory that Rosenpass runs in.

*--wireguard* _file_
	The *wg* or *wg-quick* file of the tunnel. If that is _name_.conf itself, it
	is changed in place. Without this option the result is for *wgd --keys-only*.

## import _name_ rp exchange _argument_...

The same, from the key directories and arguments of *rp*.

*--address* _address/length_
	Ours in the tunnel, which *rp* does not know.

## keygen _dir_

Writes the secret keys _wgsk_ and _pqsk_, with mode 0600, and the public keys
_wgpk_ and _pqpk_, in the formats of *rp* and Rosenpass 0.2. Makes _dir_ if it is
missing. If one of the files exists, it writes none.

# COMMANDS ON DAEMONS

These need the right to open the control socket, which is root's. Where _name_ is
optional, leaving it out means every running *wgd*; the sockets of other WireGuard
implementations are mentioned and passed over. A daemon that is silent for 5 s
counts as hung.

*--socket* _path_
	The socket of a *--keys-only* daemon, which is not in the usual place.
	_name_ is then needed only before a _peer_.

*--json*
	Print JSON, in ASCII. For *status*, *events*, *check* and *doctor*. Ignore
	fields that you do not know.

## status [_name_]

Shows each peer's name, endpoint, protection, key age, time to the next rotation,
exchange count and traffic. Under a peer that lacks the protection it is configured
for stands the reason. The protection, of the session that sends now, is
_post-quantum_, _classical_ or _none_.

The JSON is a list of interfaces, each with its *peers*. _docs/control.md_ lists
the fields.

*--watch*
	Redraw every second, with rates and a graph of the last 16 s, until a daemon
	stops. With *--json*, print one line every second.

## events [_name_ [_peer_]]

Prints a line for each change of protection or reason, each new key and each new
endpoint, until the daemons stop. It does not notice one that starts later. With
*--json*, each line is an object with *time*, *interface*, *event* and *peer*.

## check [_name_ [_peer_]]

Exits 0 only if each peer has a session with the protection that it requires. It
fails if no daemon runs or an interface has no peer. It sends nothing, so an idle
classical peer counts as down unless it has a *PersistentKeepalive*.

The JSON is a list of interfaces with *name*, *ok* and *peers*. A peer has *name*,
*public_key*, *ok*, *protection*, *reason* and *reason_text*.

## metrics [_name_]

Prints the counters in Prometheus's text format; see *METRICS*.

## doctor _name_ [_peer_]

Names the likely causes of a fault and the fix for each, and exits 1 if it finds
one; see *DOCTOR*.

*--dir* _dir_
	Where to look for _name_.conf if no daemon runs.

## rekey _name_ [_peer_]

Exchanges a new Rosenpass key now, and waits up to 15 s until it is in use.
Without _peer_ it does so for every peer that has Rosenpass, eight at a time.

## reload _name_

Applies the file again. A file with a fault changes nothing; its line is named and
the exit status is 2.

# DOCTOR

*doctor* reads the daemon's status, its file and key files, and the kernel's
forwarding settings, and resolves the endpoints' names. A note counts the key files
that it cannot see, such as a unit's credentials.

It sends one datagram to each peer's endpoint, which the peer counts as a drop, and
pings the peer through the tunnel. It changes no setting. A healthy tunnel takes
under a second, and a faulty one up to half a minute, besides any time that DNS
takes.

Both protocols meet a wrong key with silence, so a caller often cannot tell causes
apart, and *doctor* then gives them all. The called side sees more. Run it on both
while traffic is being tried.

|[ *cause*
:< *sign*
|  endpoint_unreachable
:  a closed port, no route, or silence
|  wrong_wireguard_key
:  silence; on the called side, handshakes for or from an unknown key
|  wrong_rosenpass_key
:  the same, for Rosenpass
|  no_rosenpass
:  silence to Rosenpass, above all from a peer that speaks WireGuard
|  preshared_key_differs
:  messages that name the peer and then fail to open
|  profile_differs
:  Rosenpass messages of another length or hash
|  key_not_installed
:  exchanges succeed, and WireGuard handshakes fail under their keys
|  one_way_loss
:  exchanges or handshakes that begin and do not finish
|  our_clock_went_back
:  silence to WireGuard handshakes
|  peer_clock_went_back, replay
:  authentic handshakes with an old timestamp
|  outside_allowed_ips
:  a packet with a foreign source in the last 90 s
|  path_mtu
:  full-size pings are lost, or the path would fragment them
|  forwarding_off
:  a hook sets up NAT, or packets for other hosts are being discarded
|  name_unresolved
:  a look-up fails
|  not_running, bad_file, link_down, no_private_key
:  as named

Silence is a fault only in a peer that has an endpoint in the file, or that is
named on the command line: any other may just have left. With *--keys-only* there
is nothing to ping, so a peer that falls silent shows only at the next exchange.
At most 64 peers are probed in one run.

The kernel counts discarded IPv4 packets for the whole host, so stray traffic on
another interface can look like _forwarding_off_. Anyone can send a handshake
under a wrong key, so such signs are evidence and not proof.

The JSON has *interface*, *findings* and *notes*. A note says what could not be
decided, and has the peer's *name* and *public_key*, or nulls, and *text*. A
finding has those, *symptom* and *causes*, each with *cause*, *text* and *fix*.

# METRICS

Every sample has the label _interface_. Those of a peer also have _public_key_
and _name_.

*wgd_up*
	1 if the daemon answers. At 0 the exit status is 1.

*wgd_info*
	1, with the labels _version_, _cipher_ and _public_key_.

*wgd_peers*
	The number of peers.

*wgd_drops_total*
	Dropped packets and datagrams, by _layer_ and _reason_.

*wgd_peer_up*
	1 if *check* passes for the peer.

*wgd_peer_protection*
	1 for the _protection_ that it has, and 0 for the other two.

*wgd_peer_blocked*
	1 with the _reason_, while it lacks its configured protection.

*wgd_peer_received_bytes_total*, *wgd_peer_sent_bytes_total*
	Traffic, as *wg*(8) counts it.

*wgd_peer_staged_packets*
	Packets that wait for a session.

*wgd_peer_latest_handshake_timestamp_seconds*
	Absent before the first.

*wgd_peer_rosenpass_exchanges_total*, *wgd_peer_rosenpass_key_age_seconds*
	For peers with Rosenpass.

# EXIT STATUS

0 for success, 1 for a failure, 2 for wrong usage or configuration.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, there is no colour. Nor is there when the output is not
	a terminal.

Output is UTF-8. On screen and in metrics, a control character in a name is
written as \\xNN.

# FILES

_/etc/wireguard/name.conf_, _.pqsk_, _.pqpk_, _.card_
	An interface's file, Rosenpass keys and card.

_/etc/wireguard/name.peers/_
	Its peers' Rosenpass public keys.

_/var/run/wireguard/name.sock_
	Its control socket.

# SEE ALSO

*wgd*(8), *wgd.conf*(5), *wg*(8), and the guides in _docs/guides_.
