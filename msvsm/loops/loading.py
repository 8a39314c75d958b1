"""Finding the loops' machine code, or having it made, and loading it."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from msvsm.errors import ConfigError
from msvsm.support.output import replacing

_CHECKSUM_BYTES = 32
_LOADING = threading.Lock()
# The compiler optimises once, and knows that arrays do not overlap. Numba's own passes would only get in its way.
_NUMBA_SETTINGS = {"NUMBA_OPT": "0", "NUMBA_LOOP_VECTORIZE": "0", "NUMBA_DISABLE_INTEL_SVML": "1"}


def load() -> Any:
    """The engine that holds the loops. The first call on a machine compiles them, which takes a while."""
    with _LOADING:
        return _engine()


def address_of(name: str) -> int:
    return int(load().get_function_address(name))


def this_machine() -> Any:
    """LLVM's description of this processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_default_triple()
    return target.create_target_machine(*_processor(), opt=3, codemodel="jitdefault", jit=True)


def machine_code() -> bytes:
    """From a file that is named for the sources and the processor, or else made now and kept in one."""
    import llvmlite

    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    recipe = repr((llvmlite.__version__, sys.platform, _processor())).encode()
    name = f"loops-{hashlib.sha256(sources + recipe).hexdigest()[:16]}.bin"
    for folder in _folders():
        if code := _stored(folder / name):
            return code
    from filelock import FileLock

    for folder in _folders():
        with suppress(OSError), FileLock(folder / "loops.lock"):  # other workers wait rather than do the same
            if not (code := _stored(folder / name)):
                code = newly_compiled()
                with replacing(folder / name) as file:
                    file.write(hashlib.sha256(code).digest() + code)
            return code
    return newly_compiled()


@cache  # the code lasts only as long as its engine
def _engine() -> Any:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), this_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(machine_code()))
    engine.finalize_object()
    return engine


def _processor() -> tuple[str, str]:
    import llvmlite.binding as llvm

    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _folders() -> Iterator[Path]:
    yield Path(__file__).with_name("__pycache__")
    from platformdirs import user_cache_path

    yield user_cache_path("msvsm-loops")


def _stored(path: Path) -> bytes | None:
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(code := content[_CHECKSUM_BYTES:]).digest() == content[:_CHECKSUM_BYTES]:
            return code
    return None


@cache
def newly_compiled() -> bytes:
    """The machine code, from a process of its own, so that numba's settings and memory stay out of this one."""
    if sys.stderr and sys.stderr.isatty():
        print("msvsm: compiling for this machine, which is needed only once", file=sys.stderr)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= _NUMBA_SETTINGS | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", "msvsm.loops.compiler"]
    run = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if run.returncode:
        cause = run.stderr.decode(errors="replace").strip() or f"exit code {run.returncode}"
        raise ConfigError(f"the installed numba cannot compile msvsm's loops: {cause}")
    return run.stdout
