"""Which hosts a target may have. Only text is judged here: the resolver is a stub, and nothing connects."""

import pytest

from tests.support.boxes import raising
from units.providers.addresses import check_host, resolve
from units.providers.errors import ProviderError, SettingError

SPELLINGS = [
    *("169.254.0.9", "169.254.0.9.", "169.254.9", "0xa9fe0009", "2851995657", "0251.0376.0.011"),
    *("::ffff:169.254.0.9", "[::FFFF:a9fe:9]", "::169.254.0.9", "64:ff9b::a9fe:9", "fe80::9%eth0"),
]


@pytest.mark.parametrize("host", [*SPELLINGS, "fd00:ec2::254", "100.100.100.200", "Metadata.Google.Internal."])
def test_a_refused_host_is_not_even_looked_up(host):
    with pytest.raises(SettingError, match=r"^Config.URL: .* link-local or metadata"):
        check_host("Config.URL", host)
    with pytest.raises(ProviderError, match="link-local or metadata"):
        resolve(host, raising(AssertionError("looked up")))


@pytest.mark.parametrize("answer", SPELLINGS)
def test_one_refused_answer_refuses_the_name(answer):
    with pytest.raises(ProviderError, match="link-local"):
        resolve("git.invalid", lambda host: ["127.0.0.1", answer])


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "10.0.0.1", "169.253.255.255", "metadata.invalid"])
def test_other_hosts_pass(host):
    check_host("Config.URL", host)
    assert resolve(host, lambda name: [name, name]) == [host.strip("[]")]


@pytest.mark.parametrize("error", [OSError("no such name"), UnicodeError("label too long")])
def test_a_failed_look_up_names_the_host(error):
    with pytest.raises(ProviderError, match=r"git\.invalid cannot be found"):
        resolve("git.invalid", raising(error))
