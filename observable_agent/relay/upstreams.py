"""Where a program's requests would have gone without us, and the variables that send them through the relay."""

import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import urlsplit

from observable_agent.errors import UsageError
from observable_agent.relay.code import ProgramText
from observable_agent.relay.keys import key_variables
from observable_agent.wire.endpoints import is_address

PROVIDERS = {
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
}
"""Pointed at the relay even where they aren't set."""
_AZURE = "AZURE_OPENAI_ENDPOINT"
OTHER_SPELLINGS = ("OPENAI_API_BASE", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", _AZURE)
"""Pointed at the relay only where they are set: some libraries prefer them, and they have no default."""
_OWNERS = {
    r"sk-or-|gsk_|xai-|hf_": "",
    r"sk-(proj|svcacct|admin)-|sk-.*T3BlbkFJ": "OPENAI_BASE_URL",
    r"sk-ant-": "ANTHROPIC_BASE_URL",
    r"AIza|AQ\.|ya29\.": "GOOGLE_GEMINI_BASE_URL",
}
"""How those keys begin that show whose they are, each with its provider's variable if it has one."""
_ISSUED = re.compile(r"(?>.*?(?:[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z]))){4}")
"""A key that was drawn at random keeps changing between small letters, capitals and digits. A placeholder doesn't."""

SEARCHED_FOLDERS = 60
SEARCHED_ENTRIES = 500
"""In each of them. The command is waiting to start."""
_ENV_NAME = re.compile(r"\.env(\.(?!example|sample|template).+)?|.+\.env")
_LIBRARIES = ("node_modules", "venv", "site-packages")
_UNREAD = ProgramText()

EnvFiles = dict[Path, dict[str, str]]


class UnsureError(Exception):
    """We can't tell where this key belongs, so it goes nowhere."""


@dataclass(frozen=True, repr=False)
class Upstream:
    url: str
    source: str
    """Where the address came from, in words."""
    keys: frozenset[str] = frozenset()
    """For an address from a file that also holds a key for it: every value in that file."""

    @property
    def address(self) -> str:
        """Without a password or a query, so fit to show and to store."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


@dataclass(frozen=True, repr=False)
class Route:
    """One variable, and where it led."""

    variable: str
    upstreams: tuple[Upstream, ...]
    """More than one only if .env files disagree."""
    default: bool = False
    """Nobody named an address, so this is the provider's."""
    other_keys: frozenset[str] = field(default_factory=frozenset)
    """The environment's values. A program that sends one may never have loaded the file."""
    elsewhere: tuple[Upstream, ...] = ()
    """Beside a default: gateways that the program may know by other means. Their keys aren't for the provider."""
    in_sight: str = ""
    """Beside a default: the provider's own key variables, and the program's text."""

    @property
    def path(self) -> str:
        """Our address ends as the upstream's does, since libraries look for a /v1 there."""
        return urlsplit(self.upstreams[0].url).path

    @property
    def usable(self) -> bool:
        return all(is_address(upstream.url) for upstream in self.upstreams)

    def upstream_for(self, keys: Iterable[str], is_loaded: Callable[[Upstream], bool | None] = bool) -> Upstream:
        """The key shows best which file a program has loaded. `is_loaded` gives None where it can't tell."""
        sent, first = set(keys), self.upstreams[0]
        if self.default:
            return self._provider_for(sent)
        if holder := next((upstream for upstream in self.upstreams if upstream.keys & sent), None):
            return holder
        is_providers = {*map(owner_of, sent)} == {self.variable}
        loaded = set(map(is_loaded, self.upstreams))
        if is_providers and loaded == {False}:
            return Upstream(PROVIDERS[self.variable], "the provider")
        is_stray = (is_providers and not any(loaded)) or (sent & self.other_keys and (first.keys or loaded == {False}))
        if len({upstream.url for upstream in self.upstreams}) == 1 and not is_stray:
            return first
        raise self._unsure(
            f"{self.variable} is set in {' and '.join(upstream.source for upstream in self.upstreams)}, but the "
            "request's key isn't from there, so it wasn't sent."
        )

    def _provider_for(self, sent: set[str]) -> Upstream:
        """A program may fill the variable only where it is unset, from a vault or its code. Then we never see that."""
        provider, doubtful = self.upstreams[0], {key for key in sent if owner_of(key) != self.variable}
        if gateway := next((one for one in self.elsewhere if (one.keys & sent if one.keys else doubtful)), None):
            raise self._unsure(
                f"The request's key may be for {gateway.address}, which {gateway.source} names, so it wasn't sent "
                f"to {provider.address}."
            )
        if any(owner_of(key) is not None or _ISSUED.match(key) or key not in self.in_sight for key in doubtful):
            raise self._unsure(f"The request's key may be another service's, so it wasn't sent to {provider.address}.")
        return provider

    def _unsure(self, cause: str) -> UnsureError:
        return UnsureError(f"{cause} Set {self.variable} in the environment to where this key belongs.")


def owner_of(key: str) -> str | None:
    return next((owner for start, owner in _OWNERS.items() if re.match(start, key)), None)


def env_files(command: Sequence[str]) -> EnvFiles:
    """The files that the command may load: those that it names, and the nearest above its script and above here."""
    named = [Path(word.rpartition("=")[2]) for word in command if "\0" not in word]
    named = [path.absolute() for path in named if os.path.isfile(path)]  # noqa: PTH113 (a long word is no error)
    found = [path for path in named if path.name.startswith(".env") or path.suffix == ".env"]
    found.append(Path.cwd() / ".env.local")
    modules = [Path(module.replace(".", "/")).absolute() for flag, module in pairwise(command) if flag == "-m"]
    folders = [Path(word).absolute() for word in command[1:] if word and os.path.isdir(word)]  # noqa: PTH112
    programs = [path.parent for path in named if path.suffix]
    for folder in (*programs, *modules, *folders, Path.cwd()):
        found += [path for above in (folder, *folder.parents) if os.path.isfile(path := above / ".env")][:1]  # noqa: PTH113
    return {path: _read(path) for path in dict.fromkeys(found) if path.is_file()}


def routes(
    environ: Mapping[str, str], files: EnvFiles, named: Sequence[str] = (), code: ProgramText = _UNREAD
) -> list[Route]:
    """`named` holds the --upstream options: VARIABLE=URL, a VARIABLE that is already set, or OpenAI's URL."""
    given = dict(map(_option, named))
    known, unfollowed, found = settings(environ, files), _unfollowed(files), []
    for variable in dict.fromkeys([*PROVIDERS, *OTHER_SPELLINGS, *given]):
        if url := given.get(variable):
            found.append(Route(variable, (Upstream(url, "--upstream"),)))
        elif url := environ.get(variable, "").strip():
            found.append(Route(variable, (Upstream(url, "the environment"),)))
        elif upstreams := tuple(_in_files(variable, files)):
            found.append(Route(variable, upstreams, other_keys=frozenset(value.strip() for value in environ.values())))
        elif variable in PROVIDERS:
            if any(known.get(name) for name in OTHER_SPELLINGS if _service(name) == _service(variable)):
                continue  # some libraries would prefer ours, and so send that address's key to the provider
            elsewhere = tuple(_elsewhere(variable, known, unfollowed, "\n".join(code)))
            in_sight = "\n".join([code.script, *(known.get(name, "") for name in key_variables(variable))])
            provider = Upstream(PROVIDERS[variable], "the provider")
            found.append(Route(variable, (provider,), True, elsewhere=elsewhere, in_sight=in_sight))
        elif variable in given:
            raise UsageError(f"{variable} isn't set. Give its address, as in: --upstream {variable}=URL.")
    for route in found:
        if route.variable in given and not is_address(route.upstreams[0].url):
            raise UsageError(f"The upstream for {route.variable} must be an address, as in http://127.0.0.1:11434/v1.")
    return found


def settings(environ: Mapping[str, str], files: EnvFiles) -> dict[str, str]:
    """The variables as the program would have had them."""
    return {name: value for file in reversed(files.values()) for name, value in file.items()} | dict(environ)


def around_proxies(settings: Mapping[str, str]) -> dict[str, str]:
    """A proxy can't reach our loopback, and would be shown the key on the way."""
    if not any(value for name, value in settings.items() if name.upper() in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")):
        return {}
    hosts = (settings.get("no_proxy") or settings.get("NO_PROXY") or "").strip()
    return dict.fromkeys(("NO_PROXY", "no_proxy"), hosts if hosts == "*" else f"{hosts},127.0.0.1".lstrip(","))


def _option(option: str) -> tuple[str, str]:
    if match := re.fullmatch(r"([A-Za-z_]\w*)(?:=(.*))?", option.strip(), re.ASCII):
        return match[1], (match[2] or "").strip()
    return "OPENAI_BASE_URL", option.strip() or "?"


def _in_files(variable: str, files: EnvFiles) -> Iterable[Upstream]:
    service = _service(variable)
    key_name = re.compile(rf"({service}{'|GOOGLE' * (service == 'GEMINI')})\w*_(KEY|TOKEN)")
    for path, values in files.items():
        if url := values.get(variable):
            has_key = any(key_name.fullmatch(name) for name in values)
            yield Upstream(url, str(path), frozenset(values.values() if has_key else ()))


def _elsewhere(variable: str, known: Mapping[str, str], files: EnvFiles, code: str) -> Iterable[Upstream]:
    fallbacks = re.findall(rf"""{variable}["'\])\s]*(?:,|or|\|\||\?\?)\s*(?:default=)?["'`]([^"'`\s]+)""", code)
    gateways = [*_in_files(variable, files), *(Upstream(url, "the program") for url in fallbacks)]
    if azure := known.get(_AZURE):  # some of Azure's clients read OpenAI's variable first
        keys = {value for name, value in known.items() if name.startswith("AZURE_")}
        gateways.append(Upstream(azure, _AZURE, frozenset(keys)))
    provider = urlsplit(PROVIDERS[variable]).hostname
    return (one for one in gateways if is_address(one.url) and urlsplit(one.url).hostname != provider)


def _unfollowed(files: EnvFiles) -> EnvFiles:
    """Files that a program could load by name, such as .env.production or config/.env."""
    folders, found = deque(dict.fromkeys([Path.cwd(), *(path.parent for path in files)])), {}
    for _ in range(SEARCHED_FOLDERS):
        with suppress(OSError, IndexError), os.scandir(folders.popleft()) as entries:
            for entry in islice(entries, SEARCHED_ENTRIES):
                if _ENV_NAME.fullmatch(entry.name) and entry.is_file():
                    found[Path(entry.path)] = _read(Path(entry.path))
                elif entry.name[0] not in "._" and entry.name not in _LIBRARIES and entry.is_dir(follow_symlinks=False):
                    folders.append(Path(entry.path))
    return found


def _service(variable: str) -> str:
    return variable.removeprefix("GOOGLE_").partition("_")[0]


def _read(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values  # only where there is a file, since the command is waiting to start

    try:
        text = path.read_bytes().decode("utf-8-sig", "replace")
    except OSError:  # nor can the program read it
        return {}
    return {name: value.strip() for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}
