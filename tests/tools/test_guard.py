"""No test here opens a connection to the addresses that it names: the resolver and the dialer are fakes."""

from ipaddress import IPv4Address, IPv6Address

import httpcore2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent.tools.addresses import is_public
from observable_agent.tools.guard import Guard
from observable_agent.tools.tool import ToolError
from observable_agent.tools.web import fetch

PUBLIC = "93.184.216.34"
REFUSED = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.100.100.200 100.127.255.255 127.0.0.1 127.255.255.254 168.63.129.16
    169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.9 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1
    198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 239.255.255.250 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00:ec2::254 ff02::1 ff0e::1 100::1 2001:db8::1 2001:2::1 2001:10::1
    3fff::1 3fff:fff::1 5f00::1 ::ffff:127.0.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::
    2001:0:4136:e378:8000:63bf:f5ff:fffe 2600::5efe:10.0.0.1 2600::200:5efe:192.168.0.1 127.1 2130706433 name
"""
ALLOWED = """
    1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 168.63.129.17 172.15.255.255 172.32.0.0 192.0.1.1
    198.20.0.0 223.255.255.255 2606:4700::1111 2001:4860:4860::8888 ::ffff:8.8.8.8 64:ff9b::808:808
"""
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"


def redirect(location):
    return f"HTTP/1.1 302 Found\r\nLocation: {location}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode()


class FakeNetwork(httpcore2.AsyncNetworkBackend):
    """Gives its answers to look-ups in turn, and its replies to connections in turn."""

    def __init__(self, answers, replies=(OK,), allow=()):
        self.answers, self.replies = iter(answers), iter(replies)
        self.asked, self.dialled = [], []
        self.guard = Guard(allow, self.resolve, self)

    async def resolve(self, host, port):
        self.asked.append(host)
        return next(self.answers)

    async def connect_tcp(self, host, port, *args):
        self.dialled.append((host, port))
        if (reply := next(self.replies)) is None:
            raise httpcore2.ConnectError("no route")
        return httpcore2.AsyncMockStream([reply])


@pytest.mark.parametrize("address", REFUSED.split())
async def test_a_private_address_is_never_dialled(address):
    network = FakeNetwork([[address]])
    with pytest.raises(ToolError, match="private or reserved"):
        await fetch("http://site.test/", network.guard)
    assert network.dialled == []


@pytest.mark.parametrize("address", ALLOWED.split())
def test_its_public_neighbours_are_allowed(address):
    assert is_public(address)


@given(st.sampled_from([10, 127, 0, 224, 250]), st.integers(0, 2**24 - 1))
def test_no_ipv6_wrapping_makes_a_private_address_public(first, rest):
    inner = int(IPv4Address(first << 24 | rest))
    wrapped = [int(IPv6Address(prefix)) | inner for prefix in ("::", "::ffff:0:0", "64:ff9b::", "2a00::5efe:0:0")]
    wrapped += [0x2002 << 112 | inner << 80, 0x2001 << 112 | inner ^ 0xFFFFFFFF]
    assert not any(is_public(str(IPv6Address(each))) for each in wrapped)


@pytest.mark.parametrize("host", ["127.1", "2130706433", "0x7f.1", "[::ffff:7f00:1]", "public.test@inner.test"])
async def test_the_resolver_s_answer_is_judged_not_the_url(host):
    network = FakeNetwork([["127.0.0.1"]])
    with pytest.raises(ToolError, match="private or reserved"):
        await fetch(f"http://{host}/", network.guard)
    assert network.dialled == []


async def test_one_private_answer_among_public_ones_refuses_the_name():
    with pytest.raises(ToolError, match="private or reserved"):
        await fetch("http://site.test/", FakeNetwork([[PUBLIC, "10.0.0.1"]]).guard)


async def test_a_name_that_changes_its_answer_is_dialled_at_the_checked_address():
    network = FakeNetwork([[PUBLIC], ["10.0.0.1"]])
    assert (await fetch("site.test/page", network.guard)).body == b"hi"
    assert (network.asked, network.dialled) == (["site.test"], [(PUBLIC, 443)])


@pytest.mark.parametrize("location", ["http://inner.test/", "/same-host"])
async def test_each_redirect_is_checked(location):
    network = FakeNetwork([[PUBLIC], ["10.0.0.1"]], [redirect(location), OK])
    with pytest.raises(ToolError, match="private or reserved"):
        await fetch("http://site.test/", network.guard)
    assert network.dialled == [(PUBLIC, 80)]


@pytest.mark.parametrize("url", ["file:///notes.txt", "ftp://site.test/", "ws://site.test/"])
async def test_other_schemes_are_refused_even_after_a_redirect(url):
    for start in (url, "http://site.test/"):
        network = FakeNetwork([[PUBLIC]], [redirect(url)])
        with pytest.raises(ToolError, match=r"only http|not a valid URL"):
            await fetch(start, network.guard)


@pytest.mark.parametrize("url", ["", "two words", "http://", "http://site.test:99999/", "http://a\0b/"])
async def test_a_malformed_url_is_refused_before_any_look_up(url):
    network = FakeNetwork([])
    with pytest.raises(ToolError, match="URL"):
        await fetch(url, network.guard)
    assert network.asked == []


async def test_an_allowed_host_is_allowed_on_that_port_alone():
    network = FakeNetwork([["10.0.0.1"]] * 2, allow=["Docs.test:8080"])
    assert (await fetch("http://docs.test:8080/", network.guard)).status == 200
    with pytest.raises(ToolError, match="private or reserved"):
        await fetch("http://docs.test:8081/", network.guard)


async def test_ipv4_is_tried_when_ipv6_has_no_route():
    network = FakeNetwork([["2606:4700::1", "2606:4700::2", PUBLIC]], [None, OK])
    await fetch("http://site.test/", network.guard)
    assert network.dialled == [("2606:4700::1", 80), (PUBLIC, 80)]


async def test_an_unknown_name_is_said_to_be_so():
    with pytest.raises(ToolError, match="wasn't found"):
        await fetch("http://site.test/", FakeNetwork([[]]).guard)
