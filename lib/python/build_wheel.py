# SPDX-License-Identifier: MIT
"""What pip calls to build the wheel (PEP 517). The wheel has its own copy of libemstar.

It uses only make, a C compiler and the standard library, so it works with no package index.
"""

import base64
import hashlib
import os
import re
import subprocess
import sysconfig
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
SONAME = "libemstar.so.1"


def _setting(path: Path, name: str) -> str:
    match = re.search(rf'^{name} :?= "?([^"\n]+)', path.read_text(), re.MULTILINE)
    assert match, f"{path} does not set {name}"
    return match[1]


def _build_library() -> bytes:
    if not (TOP / "mk" / "library.mk").exists():
        raise RuntimeError("the wheel needs the C library; build it in a whole checkout")
    # The settings of a make that has called pip are not for this build.
    env = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MFLAGS")}
    with tempfile.TemporaryDirectory() as build:
        library = Path(build, "lib", SONAME)
        subprocess.run(["make", f"-j{os.cpu_count() or 1}", f"BUILD={build}", "URING=0", "GLIB=0",
                        "MQTT=0", "SANITIZE=", str(library)], cwd=TOP, env=env, check=True)
        return library.read_bytes()


def _record(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def _write_wheel(wheel_directory: str, files: dict[str, bytes]) -> str:
    version = _setting(TOP / "mk" / "version.mk", "EMSTAR_VERSION")
    tag = "py3-none-" + re.sub("[-.]", "_", sysconfig.get_platform())
    info, name = f"emstar-{version}.dist-info", f"emstar-{version}-{tag}.whl"
    project = HERE / "pyproject.toml"

    files[f"{info}/LICENSE"] = (TOP / "LICENSE").read_bytes()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: emstar\nVersion: {version}\nLicense: MIT\n"
        f"Summary: {_setting(project, 'description')}\n"
        f"Requires-Python: {_setting(project, 'requires-python')}\n"
        'Provides-Extra: numpy\nRequires-Dist: numpy; extra == "numpy"\n').encode()
    records = "".join(_record(*file) for file in files.items()) + f"{info}/RECORD,,\n"

    with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, data in files.items():
            wheel.writestr(path, data)
        wheel.writestr(f"{info}/RECORD", records)
    return name


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    files = {f"emstar/{path.name}": path.read_bytes()
             for path in sorted((HERE / "emstar").iterdir()) if path.suffix in (".py", ".typed")}
    return _write_wheel(wheel_directory, {**files, f"emstar/{SONAME}": _build_library()})


def build_editable(wheel_directory: str, config_settings: object = None,
                   metadata_directory: object = None) -> str:
    """For `pip install -e`. The package then uses the library that `make` builds."""
    return _write_wheel(wheel_directory, {"emstar.pth": os.fsencode(HERE) + b"\n"})


class UnsupportedOperation(Exception):
    """Tells a front end to build the wheel straight from the checkout."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("the source of this package is the whole checkout; build a wheel")
