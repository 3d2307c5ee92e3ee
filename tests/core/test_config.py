import os
from pathlib import Path

import platformdirs
import pytest
from calling import Answering

from nearfar import ConfigError, Settings, Toolkit
from nearfar.settings import own_folder


@pytest.fixture
def config():
    return Path(os.environ["NEARFAR_CONFIG"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_variables_override_the_profile_which_overrides_the_defaults(config, tmp_path, monkeypatch, encoding):
    text = '[profiles.default]\r\ntimeout = 5\r\n[profiles.work]\r\ntimeout = 7\r\nmax_length = 9\r\ndeny = ["ls"]\r\n'
    config.write_bytes(text.encode(encoding))
    assert Toolkit.from_config(tmp_path).settings.timeout == 5
    monkeypatch.setenv("NEARFAR_MAX_LENGTH", "11")
    monkeypatch.setenv("BRAVE_API_KEY", "some-key")
    toolkit = Toolkit.from_config(tmp_path, profile="work", settings=Settings(timeout=1, index=True), allow=["read"])
    assert toolkit.settings == Settings(timeout=7, max_length=11, index=True, brave_api_key="some-key")
    assert toolkit.rules == [("deny", "ls"), ("allow", "read")]
    assert Toolkit(tmp_path).settings == Settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[profiles.default]\ntimeuot = 1", "unknown key timeuot. Did you mean timeout?"),
        ("[profiles.default]\nTimeout = 1", "Did you mean timeout?"),
        ("[profiles.default]\ntimeout = 'soon'", "timeout must be a number"),
        ("[profiles.default]\nmax_length = 1_000_001", "max_length must be"),
        ("[profiles.default]\nindex = 1", "index must be true or false"),
        ("[profiles.default]\nfake_ip_dns = 'yes'", "fake_ip_dns must be true or false"),
        ("[profiles.default]\nproxy = 'a.test:1'", "Did you mean"),
        ("[profiles.default]\nproxy_url = 3128", "proxy_url must be"),
        ("[profiles.default]\nno_proxy = [1]", "no_proxy must be a list"),
        ("[profiles.default]\nallow = 'read'", "allow must be a list"),
        ("[profiles.default]\nallow = [1]", "Bad allow rule"),
        ("[profiles.default]\ndeny = ['raed(x)']", "Did you mean read?"),
        ("[profiles.default.credentials.'https://a.test']\nheader = {}", "Did you mean headers?"),
        ("timeout = 1", "timeout belongs under [profiles.default]"),
        ("[profile.default]", "Did you mean profiles?"),
        ("profiles = 1", "profiles must be a table"),
        ("[profiles.default", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(config, tmp_path, text, message):
    config.write_text(text)
    with pytest.raises(ConfigError) as caught:
        Toolkit.from_config(tmp_path)
    assert str(config) in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "proxy", ["ftp://me:hunter2@a.test", "http://me:1/hunter2@a.test", "me:hunter2@a.test:65536", "http://me:hunter2@"]
)
def test_a_bad_proxy_is_rejected_without_being_quoted(proxy):
    with pytest.raises(ConfigError, match="proxy_url must be") as caught:
        Settings(proxy_url=proxy)
    assert "hunter2" not in str(caught.value)


def test_braves_key_is_read_under_each_of_its_names(tmp_path, monkeypatch):
    for variable in ("BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY", "NEARFAR_BRAVE_API_KEY"):
        monkeypatch.setenv(variable, f"from-{variable}")
        assert Toolkit.from_config(tmp_path).settings.brave_api_key == f"from-{variable}"


def test_a_bad_variable_a_missing_profile_and_a_missing_file_are_errors(config, tmp_path, monkeypatch):
    with pytest.raises(ConfigError, match=r"no \[profiles.work\]"):
        Toolkit.from_config(tmp_path, profile="work")
    monkeypatch.setenv("NEARFAR_TIMEOUT", "soon")
    with pytest.raises(ConfigError, match="NEARFAR_TIMEOUT"):
        Toolkit.from_config(tmp_path)
    config.unlink()
    with pytest.raises(ConfigError, match="does not exist"):
        Toolkit.from_config(tmp_path)


@pytest.mark.parametrize("header", ["", "[profiles.default]\n"])
async def test_the_project_file_adds_restrictions(write, header):
    root = write({".nearfar.toml": header + 'deny = ["read(a)"]', "a": "x"})
    assert "denied" in (await Toolkit.from_config(root, allow=["read(a)"]).call("read", {"path": "a"})).text


@pytest.mark.parametrize("line", ['allow = ["web_fetch"]', 'brave_url = "http://a.test"', "[profiles.x]\ntimeout = 1"])
def test_the_project_file_can_grant_and_set_nothing(write, line):
    with pytest.raises(ConfigError, match=r"\.nearfar\.toml: \w+ is not allowed here"):
        Toolkit.from_config(write({".nearfar.toml": line}))


async def test_the_project_file_cannot_turn_a_denial_into_a_question(write):
    root = write({".nearfar.toml": 'ask = ["read(.env)"]', ".env": "x"})
    assert "denied" in (await Toolkit.from_config(root, approve=Answering(True)).call("read", {"path": ".env"})).text


@pytest.mark.parametrize("kind", ["config", "cache", "state"])
@pytest.mark.parametrize("value", ["", "relative", "/some/where"])
def test_our_folders_are_those_of_the_platform(monkeypatch, kind, value):
    monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", value)
    assert own_folder(kind) == getattr(platformdirs, f"user_{kind}_path")("nearfar", appauthor=False)
