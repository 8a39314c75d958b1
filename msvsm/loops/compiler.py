"""The program that prints an object file with every loop's machine code. Only it loads numba."""

from __future__ import annotations

import importlib
import pkgutil
import re
import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.cpython import slicing
from numba.extending import register_jitable

from msvsm import loops
from msvsm.loops.declaring import LOOPS, PARTS, kinds_of, name_of, returns
from msvsm.loops.loading import this_machine

# Sums may be reordered, so that they vectorise, and a division by zero raises nothing.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "forceinline": True,
}


def main() -> None:
    for module in pkgutil.iter_modules(loops.__path__):
        if module.name != "compiler":
            importlib.import_module(f"{loops.__name__}.{module.name}")
    slicing.fix_index = lambda builder, index, size: index  # testing each index for its sign defeats vectorising
    for part in PARTS:
        register_jitable(**_OPTIONS)(part)
    every, *others = map(_module_of, LOOPS)
    for other in others:
        every.link_in(other)
    tuning, machine = llvm.create_pipeline_tuning_options(speed_level=3), this_machine()
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(every, passes)
    if needed := [one.name for one in every.functions if one.name.startswith(("numba_", "NRT_"))]:
        raise TypeError(f"a loop may allocate or raise, since it calls {', '.join(needed)}")
    sys.stdout.buffer.write(machine.emit_object(every))


def _module_of(loop: Callable[..., Any]) -> Any:
    """A loop's code, in which only its entry has a name outside, and all else is to be inlined there."""
    entry = _entry(loop)
    start = re.compile(rf"^define .*{re.escape(entry.native_name)}.*", re.MULTILINE)
    text = start.sub(lambda line: line[0].replace("ptr %", "ptr noalias %"), entry.inspect_llvm())
    module = llvm.parse_assembly(text.replace("noinline", "alwaysinline"))
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == entry.native_name:
            symbol.name = name_of(loop)
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    return module


def _entry(loop: Callable[..., Any]) -> Any:
    """A C function that puts the arrays together again from their addresses and shapes, and calls `loop`."""
    parameters, arguments = {}, []
    for n, (dtype, axes) in enumerate(kinds_of(loop)):
        number, shape = numba.from_dtype(dtype), [f"length_{n}_{axis}" for axis in range(axes)]
        parameters[f"value_{n}"] = numba.types.CPointer(number) if axes else number
        parameters |= dict.fromkeys(shape, numba.int64)
        arguments.append(f"carray(value_{n}, ({', '.join(shape)},))" if axes else f"value_{n}")
    names = {"loop": numba.njit(**_OPTIONS)(loop), "carray": numba.carray}
    entry = eval(f"lambda {', '.join(parameters)}: loop({', '.join(arguments)})", names)
    return numba.cfunc((numba.int64 if returns(loop) else numba.void)(*parameters.values()), **_OPTIONS)(entry)


if __name__ == "__main__":
    main()
