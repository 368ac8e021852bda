"""Links to a plant, each in a file of its own behind `base.Link`."""

from importlib import import_module

from neuroctl.live.links.base import Link
from neuroctl.runtime.errors import choose, optional_module

# For each kind: our module and class, and the library under it.
_LINKS = {
    "modbus-tcp": ("modbus", "ModbusTcp", "pymodbus"),
    "modbus-rtu": ("modbus", "ModbusRtu", "pymodbus"),
    "opcua": ("opcua", "OpcUa", "asyncua"),
    "serial": ("serial_line", "SerialLine", "serial"),
    "tclab": ("tclab", "TcLab", "tclab"),
}


def link_class(kind: object) -> type[Link]:
    module, name, library = choose("kind of link", kind, _LINKS)
    optional_module(library, "live")
    found: type[Link] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
