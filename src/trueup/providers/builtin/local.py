"""Stands in for the hashicorp/local plugin."""

import asyncio
import hashlib
import os
import re
import shutil
import stat
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from trueup.functions.encoding import decode_base64
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers import sdk
from trueup.providers.builtin.digests import file_digests
from trueup.providers.sdk.kinds import Offering

_PERMISSION = "Octal permissions for {}, before the umask."
_FOLDERS, _FILE = _PERMISSION.format("the folders that are made"), _PERMISSION.format("the file")
_TEXT, _BASE64 = "The content, as text.", "The content, in base64."


class Local(sdk.Provider):
    @sdk.function
    def direxists(self, path: str) -> bool:
        """Whether a folder exists at this path. Anything else there is an error."""
        try:
            found = os.stat(os.path.normpath(self.workdir.root / path))
        except FileNotFoundError:
            return False
        except OSError as problem:
            raise ValueError(f"it can't be examined: {problem.strerror}") from None
        if not stat.S_ISDIR(found.st_mode):
            raise ValueError("something is there, but it is not a folder")
        return True


def _text(data: bytes) -> str:
    """As in Go, each byte that isn't UTF-8 becomes one replacement character."""
    return re.sub("[\udc80-\udcff]", "\ufffd", data.decode(errors="surrogateescape"))


def _check_permission(text: str) -> None:
    if not re.fullmatch(r"[0+]?[0-7]{3}|\+[0-7]{2}", text):
        raise ValueError('it must be three or four octal digits, no more than "0777"')


class _Hashed(Offering[Local]):
    id: str = sdk.computed("The content's SHA-1, in hexadecimal.")
    content_md5: str = sdk.computed("The content's MD5, in hexadecimal.")
    content_sha1: str = sdk.computed("The same as `id`.")
    content_sha256: str = sdk.computed("The content's SHA-256, in hexadecimal.")
    content_sha512: str = sdk.computed("The content's SHA-512, in hexadecimal.")
    content_base64sha256: str = sdk.computed("The content's SHA-256, in base64.")
    content_base64sha512: str = sdk.computed("The content's SHA-512, in base64.")

    def _hash(self, data: bytes) -> None:
        for name, digest in file_digests(data).items():
            setattr(self, name, digest)

    @contextmanager
    def _file(self, name: str, summary: str) -> Iterator[Path]:
        try:
            yield self.provider.workdir.root / name
        except OSError as problem:
            raise sdk.Error(summary, f"{name}: {problem.strerror}.") from None


class _Written(_Hashed, sdk.Resource[Local]):
    filename: str = sdk.argument("Where to write. Missing folders are made, and a file there is overwritten.")
    content: str | None = sdk.argument(_TEXT)
    content_base64: str | None = sdk.argument(_BASE64)
    source: str | None = sdk.argument("A file to copy the content from.")
    file_permission: str = sdk.argument(_FILE, default="0777", check=_check_permission)
    directory_permission: str = sdk.argument(_FOLDERS, default="0777", check=_check_permission)

    def create(self) -> None:
        data = self._content()
        with self._file(self.filename, "Create local file error") as path:
            for folder in reversed([folder for folder in path.parents if not folder.exists()]):
                folder.mkdir(int(self.directory_permission, 8), exist_ok=True)
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, int(self.file_permission, 8))
            with open(descriptor, "wb") as file:
                file.write(data)
        self._hash(data)

    def read(self) -> None:
        """A file with other content counts as gone, so that it is written again."""
        with self._file(self.filename, "Read local file error") as path:
            try:
                data = path.read_bytes()
            except FileNotFoundError:
                raise sdk.NotFound from None
        if hashlib.sha1(data, usedforsecurity=False).hexdigest() != self.id:
            raise sdk.NotFound

    def delete(self) -> None:
        try:
            (self.provider.workdir.root / self.filename).unlink(missing_ok=True)
        except OSError as problem:
            self.warn(
                "Local file not removed", f"{self.filename}: {problem.strerror}. It is no longer managed."
            )

    def _content(self) -> bytes:
        if self.source is not None:
            with self._file(self.source, "Create local file error") as path:
                return path.read_bytes()
        if self.content_base64 is None:
            return (self.content or "").encode()
        try:
            return decode_base64(self.content_base64)
        except FunctionError:
            raise sdk.Error("Create local file error", "content_base64 is not valid base64.") from None


@Local.register("local_file")
class File(_Written):
    """A file with the given content."""

    sensitive_content: str | None = sdk.argument(
        _TEXT, sensitive=True, deprecated="Use the local_sensitive_file resource instead."
    )

    def validate(self) -> None:
        self.require_one_of("content", "sensitive_content", "content_base64", "source", only=True)

    def _content(self) -> bytes:
        return super()._content() if self.sensitive_content is None else self.sensitive_content.encode()


@Local.register("local_sensitive_file")
class SensitiveFile(_Written):
    """A file whose content is hidden in plans."""

    content: str | None = sdk.argument(_TEXT, sensitive=True)
    content_base64: str | None = sdk.argument(_BASE64, sensitive=True)
    file_permission: str = sdk.argument(_FILE, default="0700", check=_check_permission)
    directory_permission: str = sdk.argument(_FOLDERS, default="0700", check=_check_permission)

    def validate(self) -> None:
        self.require_one_of("content", "content_base64", "source", only=True)


@Local.register("local_file")
class FileData(_Hashed, sdk.DataSource[Local]):
    """Reads a file."""

    filename: str = sdk.argument("The file to read.")
    content: str = sdk.computed(_TEXT)
    content_base64: str = sdk.computed(_BASE64)

    def read(self) -> None:
        with self._file(self.filename, "Read local file data source error") as path:
            data = path.read_bytes()
        self.content, self.content_base64 = _text(data), b64encode(data).decode()
        self._hash(data)


@Local.register("local_sensitive_file")
class SensitiveFileData(FileData):
    """Reads a file, and hides its content in plans."""

    content: str = sdk.computed(_TEXT, sensitive=True)
    content_base64: str = sdk.computed(_BASE64, sensitive=True)


class _Command(Offering[Local]):
    command: str = sdk.argument("The program: a name on PATH, or a path. No shell is involved.")
    arguments: list[str] | None = sdk.argument("Its arguments. Nulls are left out.")
    stdin: str | None = sdk.argument("Its standard input.")
    working_directory: str | None = sdk.argument("Where it runs, if not in the root module's folder.")

    def _program(self) -> str:
        workdir = self.provider.workdir
        name = str(workdir.root / self.command) if "/" in self.command else self.command
        found = shutil.which(name, path=workdir.env.get("PATH", os.defpath))
        if found is None:
            detail = f"{self.command} is neither a program on PATH nor the path of an executable file."
            raise sdk.Error("Command Lookup Failed", detail, attribute="command")
        return self.command if "/" in self.command else found

    async def _execute(self, variables: Mapping[str, str], may_fail: bool) -> tuple[int, str, str]:
        workdir, pipe = self.provider.workdir, asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                self._program(),
                *[argument for argument in self.arguments or () if argument is not None],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=workdir.root / (self.working_directory or ""),
                env={**workdir.env, **variables},
            )
        except OSError as problem:
            raise self._failure(f"could not be started: {problem}") from None
        interrupt = asyncio.create_task(self.provider.stopping.wait())
        interrupt.add_done_callback(lambda _: process.kill() if process.returncode is None else None)
        try:
            output, errors = await process.communicate((self.stdin or "").encode())
            status = max(await process.wait(), -1)
        finally:
            interrupt.cancel()
        if status and (not may_fail or self.provider.stopping.is_set()):
            raise self._failure(f"exited with status {status}.\n\n{_text(errors)}".strip())
        return status, _text(output), _text(errors)

    def _failure(self, what: str) -> sdk.Error:
        return sdk.Error("Command Execution Failed", f"{self.command} {what}", attribute="command")


class _CapturedCommand(_Command):
    allow_non_zero_exit_code: bool | None = sdk.argument(
        "Whether a failure is a result rather than an error."
    )
    exit_code: int = sdk.computed("Its exit status.")
    stdout: str | None = sdk.computed("Its standard output, or null if there was none.")
    stderr: str | None = sdk.computed("Its standard error, or null if there was none.")

    async def _capture(self) -> None:
        self.exit_code, output, errors = await self._execute({}, bool(self.allow_non_zero_exit_code))
        self.stdout, self.stderr = output or None, errors or None


@Local.register("local_command")
class CommandData(_CapturedCommand, sdk.DataSource[Local]):
    """Runs a program, and gives what it printed."""

    async def read(self) -> None:
        await self._capture()


@Local.register("local_command")
class EphemeralCommand(_CapturedCommand, sdk.Ephemeral[Local]):
    """Runs a program, and gives what it printed without storing that."""

    async def open(self) -> None:
        await self._capture()


@Local.register("local_command")
class CommandAction(_Command, sdk.Action[Local]):
    """Runs a program, and shows what it printed."""

    environment: dict[str, str] | None = sdk.argument("Variables to add to its environment.")

    def plan(self) -> None:
        self._program()

    async def invoke(self) -> None:
        variables = {name: value or "" for name, value in (self.environment or {}).items()}
        _, output, _ = await self._execute(variables, may_fail=False)
        self.progress(f"\n\n{output}\n")
