"""Which addresses are on the public internet. An explicit table, as ipaddress's own flags miss many that aren't."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_REFUSED = [
    ip_network(network)
    for network in (
        "0.0.0.0/8",  # this host
        "10.0.0.0/8",  # private
        "100.64.0.0/10",  # carrier-grade NAT, VPNs and some clouds' metadata
        "127.0.0.0/8",  # loopback
        "168.63.129.16/32",  # Azure's host services
        "169.254.0.0/16",  # link-local, and most clouds' metadata
        "172.16.0.0/12",  # private
        "192.0.0.0/24",  # protocol assignments
        "192.0.2.0/24",  # documentation
        "192.88.99.0/24",  # 6to4 relays
        "192.168.0.0/16",  # private
        "198.18.0.0/15",  # benchmarking
        "198.51.100.0/24",  # documentation
        "203.0.113.0/24",  # documentation
        "224.0.0.0/4",  # multicast
        "240.0.0.0/4",  # reserved, and broadcast
        "2001::/23",  # protocol assignments, Teredo among them
        "2001:db8::/32",  # documentation
        "2002::/16",  # 6to4
        "3ffe::/16",  # the former 6bone
        "3fff::/20",  # documentation
    )
]
_GLOBAL_UNICAST = ip_network("2000::/3")
"""Outside it lie loopback, link-local, site-local, unique-local, multicast and IPv4-compatible addresses."""
_STAND_INS = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
"""Mapped and NAT64: the IPv4 address in the last 32 bits is what gets reached."""
_ISATAP = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")


def is_public(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        wrapped = str(IPv4Address(address.packed[12:]))
        if any(address in network for network in _STAND_INS):
            return is_public(wrapped)
        if address.scope_id or address not in _GLOBAL_UNICAST:
            return False
        if address.packed[8:12] in _ISATAP and not is_public(wrapped):
            return False
    return not any(address in network for network in _REFUSED)
