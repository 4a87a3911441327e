"""The build backend: maturin's, with the `planish` command added to each wheel.

maturin packs either an extension module or a program. The command is packed as the native program that it is, since
starting Python for it would take longer than most compiles.
"""

import argparse
import base64
import hashlib
import json
import os
import shutil
import stat
import subprocess
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

Settings = Mapping[str, Any] | None

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    name: str = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    add_script(Path(wheel_directory, name), build_command(config_settings))
    return name


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    name: str = maturin.build_editable(wheel_directory, config_settings, metadata_directory)
    add_script(Path(wheel_directory, name), build_command(config_settings))
    return name


def build_command(settings: Settings) -> Path:
    """Builds the command with the profile and for the target that maturin was given."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    parser.add_argument("--target-dir")
    chosen, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in vars(chosen).items() if value]
    cargo = ["cargo", "rustc", "--package=planish-cli", "--bin=planish", "--message-format=json-render-diagnostics"]
    environment = None
    if not shutil.which("cargo"):
        # maturin has asked for this package, and built the extension with the Rust that it fetches.
        from puccinialin import setup_rust

        environment = {**os.environ, **setup_rust()}
    built = subprocess.run(
        [*cargo, *flags, "--", "-Cstrip=symbols"], stdout=subprocess.PIPE, env=environment, check=True
    )
    messages = map(json.loads, built.stdout.splitlines())
    return Path(next(message["executable"] for message in messages if message.get("executable")))


def add_script(wheel: Path, program: Path) -> None:
    """Puts a program where an installer copies it to the environment's `bin`, and lists it in the wheel's RECORD."""
    content, draft = program.read_bytes(), wheel.with_suffix(".part")
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(draft, "w") as new:
        record = next(entry for entry in old.infolist() if entry.filename.endswith(".dist-info/RECORD"))
        name = record.filename.replace(".dist-info/RECORD", f".data/scripts/{program.name}")
        script = zipfile.ZipInfo(name, record.date_time)
        script.external_attr = (stat.S_IFREG | 0o755) << 16
        new.writestr(script, content, zipfile.ZIP_DEFLATED)
        for entry in old.infolist():
            added = f"{name},sha256={digest},{len(content)}\n".encode() if entry is record else b""
            new.writestr(entry, added + old.read(entry))
    os.replace(draft, wheel)
