"""Compiling Structured Text with matiec and gcc, and calling the block as Python objects are."""

import ctypes
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from c_support import run

import neuroctl as nc

TYPES = {"BOOL": "int", "DINT": "int", "REAL": "double", "LREAL": "double"}


def library_folder():
    """matiec's standard library lies beside iec2c, or in the lib folder above it."""
    if not shutil.which("iec2c"):
        pytest.skip("iec2c is not installed")
    home = Path(shutil.which("iec2c")).resolve().parent
    places = home / "lib", home.parent / "lib", home.parent / "lib" / "matiec"
    return next(place for place in places if (place / "ieclib.txt").exists())


class Block:
    """One instance of the function block, and one of its self-test."""

    def __init__(self, obj, folder, name="net", precision="double", change=str):
        lib, folder = library_folder(), folder / f"{name}_{precision}"
        block, test = (p.read_text("utf-8") for p in nc.export_st(obj, folder, name, precision))
        (folder / "all.st").write_text(change(block) + test, "utf-8")
        run("iec2c", "-I", str(lib), "all.st", folder=folder)
        ports = block.split(f"FUNCTION_BLOCK {name}\n")[1].split("VAR CONSTANT")[0]
        self.pins = re.findall(r"^    (\w+) : \w+;", ports, re.M)
        cases = [(n, f"block.{pin.upper()}.value") for n, pin in enumerate(self.pins)]
        (folder / "driver.c").write_text(f"""
            #include "POUS.h"
            #include "POUS.c"
            TIME __CURRENT_TIME;
            static {name.upper()} block;
            static {name.upper()}_TEST test;
            void start(void) {{ {name.upper()}_init__(&block, 0); }}
            void cycle(double *pins) {{
                {"".join(f"{pin} = pins[{n}];" for n, pin in cases)}
                {name.upper()}_body__(&block);
                {"".join(f"pins[{n}] = {pin};" for n, pin in cases)}
            }}
            int self_test(void) {{
                {name.upper()}_TEST_init__(&test, 0);
                for (int k = 0; k < 20000; k++) {name.upper()}_TEST_body__(&test);
                return test.TEST_PASSED.value;
            }}
        """)
        run("gcc", "-w", "-shared", "-fPIC", f"-I{lib / 'C'}", "driver.c", "-lm", folder=folder)
        self.library = ctypes.CDLL(str(folder / "a.out"))
        self.start()

    def start(self):
        self.library.start()
        self.values = np.zeros(len(self.pins))

    def places(self, word):
        return [n for n, pin in enumerate(self.pins) if re.match(f"{word}($|_)", pin)]

    def set(self, **inputs):
        for word, value in inputs.items():
            self.values[self.places(word)] = value

    def get(self, word):
        return self.values[self.places(word)]

    def cycle(self, **inputs):
        self.set(**inputs)
        self.library.cycle(ctypes.c_void_p(self.values.ctypes.data))
        return self

    def passes_self_test(self):
        return bool(self.library.self_test())
