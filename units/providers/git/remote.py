"""A branch of a remote repository, reached through a throwaway bare clone."""

import base64
import os
import re
import shlex
import subprocess
from pathlib import Path, PurePosixPath
from urllib.parse import SplitResult, urlsplit

from units.providers.addresses import check_host, resolve
from units.providers.errors import ProviderError, SettingError
from units.providers.records import Json

TIMEOUT = 120
_USER_HOST = r"(?:\w[\w.-]*@)?(?:[a-zA-Z0-9][\w.-]*|\[[0-9a-fA-F:.]+\])"
_allowed_roots: set[Path] = set()


def allow_local_root(folder: Path) -> None:
    """Allow repositories under a folder in this process, beside those of HEDGEROW_GIT_LOCAL_ROOTS."""
    _allowed_roots.add(folder)


def locate(url: str) -> SplitResult | Path:
    if url.startswith(("/", "file:///")):
        path = Path(url.removeprefix("file://")).resolve()
        roots = [
            *_allowed_roots,
            *map(Path, filter(None, os.environ.get("HEDGEROW_GIT_LOCAL_ROOTS", "").split(os.pathsep))),
        ]
        # Git also tries the path with .git added, so a root itself would reach its sibling.
        if not any(root.resolve() in path.parents for root in roots):
            raise SettingError("Config.URL", "is not under a folder that HEDGEROW_GIT_LOCAL_ROOTS allows")
        return path
    if short := re.fullmatch(rf"({_USER_HOST}):([\w~./][\w~./+-]*)", url, re.ASCII):
        url = url if "://" in url else f"ssh://{short[1]}/{short[2]}"
    try:
        if not re.fullmatch(rf"(https?|ssh)://{_USER_HOST}(:\d+)?/[\w~./%+@-]+", url, re.ASCII):
            raise ValueError(url)
        parts = urlsplit(url)
        if parts.port == 0 or (parts.username and parts.scheme != "ssh"):
            raise ValueError(url)
    except ValueError:
        raise SettingError("Config.URL", "must be an HTTPS, HTTP or SSH address with no credentials in it") from None
    check_host("Config.URL", parts.hostname or "")
    return parts


def basic_token(credentials: Json) -> str:
    """What the Authorization header carries; empty without a password."""
    if "Password" not in credentials:
        return ""
    return base64.b64encode(f"{credentials.get('Username', 'git')}:{credentials['Password']}".encode()).decode()


class Remote:
    """`folder` is private and is removed after use, along with the SSH key in it."""

    def __init__(self, folder: Path, config: Json, credentials: Json) -> None:
        self.folder, self.ref = folder, f"refs/heads/{config['Branch']}"
        place = locate(config["URL"])
        self.url = str(place) if isinstance(place, Path) else config["URL"]
        self.env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder), "GIT_DIR": str(folder / "clone")}
        self.env |= {
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "LC_ALL": "C",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        self.env["GIT_ALLOW_PROTOCOL"] = "file" if isinstance(place, Path) else place.scheme
        self.push_options = []
        settings = {"core.hooksPath": os.devnull, "http.followRedirects": "false", "gc.auto": "0"}
        if isinstance(place, Path):
            self.push_options = [f"--receive-pack=git -c core.hooksPath={os.devnull} receive-pack"]
        elif place.scheme == "ssh":
            self.env["GIT_SSH_COMMAND"] = self._ssh(place, credentials)
        else:
            settings |= self._http(place, config, credentials)
        self.env["GIT_CONFIG_COUNT"] = str(len(settings))
        for index, (key, value) in enumerate(settings.items()):
            self.env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        self.git("init", "--bare", "--template=")

    def _file(self, name: str, text: str) -> str:
        path = self.folder / name
        path.touch(0o600)
        path.write_text(text.lstrip("\ufeff").replace("\r\n", "\n").strip() + "\n")
        return str(path)

    def _http(self, place: SplitResult, config: Json, credentials: Json) -> dict[str, str]:
        host, port = place.hostname or "", place.port or (443 if place.scheme == "https" else 80)
        addresses = ",".join(f"[{a}]" if ":" in a else a for a in resolve(host))
        settings = {} if ":" in host else {"http.curloptResolve": f"{host}:{port}:{addresses}"}
        if token := basic_token(credentials):
            settings["http.extraHeader"] = f"Authorization: Basic {token}"
        if "CertificateAuthority" in config:
            settings["http.sslCAInfo"] = self._file("ca", config["CertificateAuthority"])
        return settings

    def _ssh(self, place: SplitResult, credentials: Json) -> str:
        host = place.hostname or ""
        options = {
            "HostName": resolve(host)[0],
            "HostKeyAlias": host if place.port in (None, 22) else f"[{host}]:{place.port}",
            "IdentityFile": self._file("key", credentials["PrivateKey"]),
            "UserKnownHostsFile": self._file("known_hosts", credentials["KnownHosts"]),
            "GlobalKnownHostsFile": os.devnull,
            "StrictHostKeyChecking": "yes",
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            "ConnectTimeout": "30",
        }
        return shlex.join(["ssh", "-F", os.devnull, *(f"-o{name}={value}" for name, value in options.items())])

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        try:
            ended = subprocess.run(
                ["git", *arguments],
                input=stdin,
                env=self.env,
                cwd=self.folder,
                capture_output=True,
                timeout=TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise ProviderError(f"git {arguments[0]} took longer than {TIMEOUT} seconds.") from None
        except OSError as error:
            raise ProviderError(f"git cannot be run: {error}") from None
        if ended.returncode and b"terminal prompts disabled" in ended.stderr:  # how git reports a 401
            raise ProviderError("The repository asks for a valid Username and Password.")
        if ended.returncode:
            raise ProviderError(f"git {arguments[0]}: {ended.stderr.decode(errors='replace').strip()[-2000:]}")
        return ended.stdout

    def _line(self, *arguments: str, stdin: bytes = b"") -> str:
        return self.git(*arguments, stdin=stdin).decode().strip()

    def fetch(self) -> str:
        """The branch's commit, or nothing if there is no such branch."""
        if self.ref not in self._line("ls-remote", "--", self.url, self.ref).split():
            return ""
        self.git("fetch", "--depth=1", "--no-tags", "--", self.url, self.ref)
        return self._line("rev-parse", "FETCH_HEAD")

    def read(self, commit: str, path: str) -> bytes | None:
        if self._kind(commit, path) != "blob":
            return None
        return self.git("cat-file", "blob", f"{commit}:{path}")

    def check_room(self, commit: str, path: str) -> None:
        """Refuse a new file if something is in its way, since a commit would silently replace that."""
        for folder in map(str, PurePosixPath(path).parents[:-1]):
            if self._kind(commit, folder) not in ("", "tree"):
                raise ProviderError(f"{folder} is not a folder in the repository, so it cannot hold {path}.")
        if self._kind(commit, path):
            raise ProviderError(f"{path} is not a file in the repository.")

    def _kind(self, commit: str, path: str) -> str:
        """`tree`, `blob`, `commit` for a submodule, or nothing."""
        return self._line("ls-tree", "--format=%(objecttype)", commit, "--", path) if commit else ""

    def commit(self, parent: str, files: dict[str, bytes | None], author: str, message: str) -> str:
        """Built without a work tree, so no attribute or filter can change a byte."""
        self.git("read-tree", parent or "--empty")
        for path, content in files.items():
            entry = (
                f"0 {'0' * 40}"
                if content is None
                else f"100644 {self._line('hash-object', '-w', '--stdin', stdin=content)}"
            )
            self.git("update-index", "--index-info", stdin=f"{entry}\t{path}\n".encode())
        name = author if re.search(r"\w", author) else "Hedgerow"
        self.env |= {"GIT_AUTHOR_NAME": name, "GIT_COMMITTER_NAME": "Hedgerow", "EMAIL": "hedgerow@localhost"}
        parents = ["-p", parent] if parent else []
        return self._line("commit-tree", self._line("write-tree"), *parents, stdin=message.encode())

    def push(self, commit: str) -> None:
        self.git("push", *self.push_options, "--", self.url, f"{commit}:{self.ref}")
