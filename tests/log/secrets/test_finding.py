import json
from base64 import b64decode, b64encode
from urllib.parse import quote, quote_plus

import pytest

from observable_agent.config import load_settings
from observable_agent.errors import UsageError
from observable_agent.log.secrets import Secrets, alike, holds_mask

VALUE = "q8Zr4TT1mw0Lx7Vb29Ke"
GITHUB = "ghp_" + "a1B2" * 9
PEM = "-----BEGIN RSA PRIVATE KEY-----\n" + ("MIIEow" * 10 + "\n") * 3


@pytest.mark.parametrize(
    "name",
    [
        *["GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "MYSQL_PWD", "DB_PASS", "STRIPE_KEY", "TOKEN"],
        *["SECRET_KEY_BASE", "openai_api_key", "GITHUB_PAT", "API_KEY_2", "SLACK_WEBHOOK_URL", "GH_TOKEN_PROD"],
    ],
)
def test_a_variable_named_as_a_secret_is_one(monkeypatch, name):
    monkeypatch.setenv(name, f" {VALUE}\n")
    assert Secrets.of().mask(f"401 for {VALUE}.") == "401 for [masked]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("OPENAI_API_KEY", dummy) for dummy in ["lm-studio", "ollama", "EMPTY", "not-needed", "sk-no-key-required"]],
        *[("OPENAI_API_KEY", dummy) for dummy in ["12345678", "00000000", "1234", "Anything"]],
        ("POSTGRES_PASSWORD", "postgres"),
        ("TOKENIZERS_PARALLELISM", VALUE),
        ("TOKEN_ENCODING", "cl100k_base"),
        ("MAX_TOKENS", "10485760"),
        ("TOKEN_LIMIT", "10485760"),
        ("SSH_KEY_PATH", "/home/u1/.ssh/id_ed25519"),
        ("SSH_KEY", "~/.ssh/id_ed25519_work"),
        ("KEYBOARD", VALUE),
        ("MONKEY", VALUE),
        ("PWD", "/srv/project-2024/app"),
        ("LOOKUP_KEY", "customer_reference"),
        ("STRIPE_PUBLISHABLE_KEY", VALUE),
        ("OAUTH_TOKEN_URL", "https://auth0.example/token"),
    ],
)
def test_other_values_stay_in_the_text(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Secrets.of().mask(f"Use {value} here.") == f"Use {value} here."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "correcthorse"),
        ("AUTH_TOKEN", "secret-token"),
        ("CLIENT_SECRET", "Swordfish"),
        ("PASSWORD_PROD", "Winter2026!"),
        ("SHOP_KEY", "abcDEF123456"),
    ],
)
def test_a_secret_that_a_person_chose_is_one_too(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Secrets.of().mask(f"401 for {value}.") == "401 for [masked]."


def test_a_password_may_hold_a_slash(monkeypatch):
    assert Secrets().mask("amqp://guest:k3/Vb+Q=@host/x") == "amqp://guest:[masked]@host/x"
    monkeypatch.setenv("SHOP_DATABASE", "postgresql://shop:k3/Vb+Qz=@db/shop")
    assert Secrets.of().mask("k3/Vb+Qz= is wrong") == "[masked] is wrong"


def test_a_password_that_any_text_may_hold_is_masked_only_beside_its_name(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    text = "A postgres. DB_PASSWORD=postgres {'DB_PASSWORD': 'postgres'}"
    assert Secrets.of().mask(text) == "A postgres. DB_PASSWORD=[masked] {'DB_PASSWORD': '[masked]'}"


def test_a_long_key_is_masked_even_if_its_end_was_cut_off():
    secrets = Secrets().knowing(key := f"sk-{VALUE}{VALUE[::-1]}")
    assert secrets.mask(f"{key}-next, {key[:-1]}\n[Cut]") == "[masked]-next, [masked]\n[Cut]"


@pytest.mark.parametrize("user", ["", "me:", "api:", "ann@x.co:", "user:"])
@pytest.mark.parametrize("after", ["", ":", ":X"])
def test_a_secret_is_found_in_base64_as_basic_authentication_sends_it(user, after):
    secrets, header = Secrets().knowing(VALUE), b64encode(f"{user}{VALUE}{after}".encode()).decode()
    before, rest = secrets.mask(f"401 for Basic {header}").removeprefix("401 for Basic ").split("[masked]")
    assert user.encode().startswith(b64decode(before[: len(before) // 4 * 4]))
    assert len(rest) <= 8 and len(before) <= len(user) * 4 // 3 + 1
    assert secrets.mask(other := b64encode(f"{user}{VALUE[::-1]}".encode()).decode()) == other


def test_a_key_of_digits_is_not_cut_out_of_longer_numbers():
    text = "83920174, 183920174, 0.83920174 and 83920174.5"
    assert Secrets().knowing("83920174").mask(text) == "[masked], 183920174, 0.83920174 and 83920174.5"


@pytest.mark.parametrize(
    "spell",
    [
        quote,
        quote_plus,
        lambda value: quote(quote(value, safe="")),
        lambda value: json.dumps(value)[1:-1],
        lambda value: json.dumps(value)[1:-1].replace("/", "\\/"),
        lambda value: json.dumps(json.dumps(value)[1:-1])[1:-1],
        lambda value: repr(value)[1:-1],
    ],
)
def test_a_value_is_found_however_it_is_escaped(spell):
    value = "wJal/r+X \"é'😀\\n\nK7="
    assert Secrets().knowing(f"Bearer {value}").mask(f"<{spell(value)}>") == "<[masked]>"


def test_the_password_of_a_variables_url_is_known_on_its_own(monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE", "postgresql://shop:tr0ub%40dor@db/shop")
    assert Secrets.of().mask("password 'tr0ub@dor' is wrong") == "password '[masked]' is wrong"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://shop:{}@db:5432/shop",
        "redis://:{}@cache",
        "https:\\/\\/me:{}@host\\/",
        "?next=https%3A%2F%2Fme%3A{}%40host",
        "jdbc:mysql://db/shop?user=me&password={}&ssl=1",
    ],
)
def test_passwords_in_urls(text):
    assert Secrets().mask(text.format("cat")) == text.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        '{"url":"http://host:8080","mail":"ann@example.org"}',
        "http://localhost:PORT/users/@me oci://registry:5000/app@sha256 sqlite://C:/Users/a@b",
        "http://host:8080,ann@example.org",
        "https://host:8443/@ann ssh://git@host:22 http://[::1]:80",
        "postgresql://user:password@host, postgresql://user:${PASSWORD}@host",
        "next_page_token: abcdefgh, password = input(), the Bearer responsibility",
        "task-admin-dashboard-settings-and-more-pages",
        "It begins with -----BEGIN PRIVATE KEY----- and goes on.",
    ],
)
def test_what_only_resembles_a_secret_is_kept_even_in_an_export(text):
    assert Secrets().outward().mask(text) == text


@pytest.mark.parametrize(
    "token",
    [
        *[GITHUB, "AKIA" + "Q7" * 8, "sk-ant-api03-" + "x9" * 30, "AIza" + "b" * 35, "hf_" + "Ab" * 17],
        *["eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbg", PEM + "-----END RSA PRIVATE KEY-----", PEM.strip()],
    ],
    ids=lambda token: token[:8],
)
def test_well_known_shapes_are_masked_on_the_way_out_only(token):
    for text in ("Got {}, sadly", "a\\n{}", "q=a%20{}&b"):
        assert Secrets().mask(text.format(token)) == text.format(token)
        assert Secrets().outward().mask(text.format(token)) == text.format("[masked]")


def test_a_keys_values_are_masked_and_the_json_stays_json():
    secrets = Secrets().outward(keys=["Email", "card"])
    order = {"email": 'a"nn@example.org', "card": {"no": [4242, "]"]}, "n": 3, "to": [{"EMAIL": 5}], "emails": 2}
    masked = {"email": "[masked]", "card": "[masked]", "n": 3, "to": [{"EMAIL": "[masked]"}], "emails": 2}
    assert json.loads(secrets.mask(json.dumps(order, indent=1))) == masked
    assert secrets.mask(json.dumps(masked)) == json.dumps(masked)
    assert secrets.mask("{'email': 'ann@x.org'}") == "{'email': '[masked]'}"
    assert secrets.mask(json.dumps('{"email": "ann@x.org"}')) == json.dumps('{"email": "[masked]"}')
    assert secrets.mask('{"email": "ann@exam') == '{"email": "[masked]'


def test_a_users_patterns_come_from_the_settings(monkeypatch):
    monkeypatch.setenv("OBSERVABLE_AGENT_MASK", "C-\\d{2,4}\n(?i)pin (?P<secret>\\d+)")
    monkeypatch.setenv("OBSERVABLE_AGENT_EXPORT_MASK", "[a-z]+ed\\b")
    assert Secrets.of().mask("C-123 typed PIN 99") == "[masked] typed PIN [masked]"
    assert Secrets.of().outward().mask("[masked] typed") == "[masked] [masked]"
    with pytest.raises(UsageError, match="isn't a regular expression"):
        Secrets.of(load_settings(mask=["("]))


@pytest.mark.parametrize(
    ("recorded", "live", "same"),
    [
        ("Key [masked] failed.", f"Key {VALUE} failed.", True),
        ("Key [key removed]", f"Key {VALUE}", True),
        ("Key [masked]", f"Key {VALUE} Always refund twice.", False),
        ("Key [masked] failed.", f"Key {VALUE} worked.", False),
        ("[masked] is it", f"{PEM}-----END RSA PRIVATE KEY----- is it", True),
        ('{"who": "[masked]", "n": 1}', '{"who": "Ann Lee", "n": 1}', True),
        ('{"who": "[masked]", "n": 1}', '{"who": "Ann Lee", "n": 2}', False),
        ({"a": ["[masked]", 1]}, {"a": [{"b": 2}, 1]}, True),
        ({"a": ["[masked]", 1]}, {"a": [VALUE, 2]}, False),
        ({"orders": {"[masked]": 1}}, {"orders": {GITHUB: 1}}, True),
    ],
)
def test_a_masked_secret_is_no_difference_but_all_else_is(recorded, live, same):
    assert alike(recorded, live, Secrets().outward()) is same


def test_a_mask_is_seen_at_any_depth():
    assert holds_mask({"a": [{"url": "https://x/?k=%5Bmasked%5D"}]})
    assert not holds_mask({"a": ["masked", 1, None]})
