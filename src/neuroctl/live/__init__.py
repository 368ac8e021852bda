"""A real plant over Modbus, OPC UA or a serial line. It needs the `[live]` extra."""

from neuroctl.runtime.errors import optional_module

for _module in ("pydantic", "pymodbus", "serial"):
    optional_module(_module, "live")
