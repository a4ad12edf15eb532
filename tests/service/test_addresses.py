"""The check alone: nothing here opens a connection."""

from ipaddress import ip_network

import pytest

from service.addresses import is_allowed, literal_addresses

PRIVATE = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1
    255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::ffff:100.64.0.1 ::10.0.0.1
    64:ff9b::a00:1 2002:a00:1:: 2001::1
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_allowed(address, ())


@pytest.mark.parametrize("address", ["93.184.215.14", "::ffff:93.184.215.14", "2606:2800:21f::1"])
def test_a_public_address_is_allowed(address):
    assert is_allowed(address, ())


def test_an_allowed_network_opens_only_itself():
    allow = [ip_network("10.1.0.0/16")]

    assert [is_allowed(ip, allow) for ip in ("10.1.2.3", "::ffff:10.1.2.3", "10.2.0.1", "::1")] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "127.1", "LocalHost"])
def test_other_spellings_of_an_address_are_seen_through(host):
    assert "127.0.0.1" in literal_addresses(host)


def test_a_name_is_not_looked_up():
    assert literal_addresses("receiver.example") == []
