import os
import shutil
import subprocess
import time
from contextlib import closing
from threading import Thread

import pytest
from live_support import HEAT, TEMP, plant_file, terminal
from pymodbus.framer import FramerRTU

from neuroctl.live.links.base import RefusedError
from neuroctl.workflows import live_check

# 123.456 is 0x42F6E979 as a float.
ORDERS = {
    "ABCD": [0x42F6, 0xE979],
    "CDAB": [0xE979, 0x42F6],
    "BADC": [0xF642, 0x79E9],
    "DCBA": [0x79E9, 0xF642],
}
FLOAT = {"address": 40011, "type": "float32", "limits": [0, 200], "safe": 0}


@pytest.mark.parametrize("order", ORDERS)
def test_each_byte_order_is_written_and_read(device, describe, order):
    with closing(describe(x=FLOAT | {"order": order}).new_link()) as link:
        link.write("x", 123.456)
        assert device.writes == [(10, *ORDERS[order])]
        assert link.read()["x"].raw == pytest.approx(123.456)


def test_40001_is_wire_address_0_and_ffff_is_minus_a_tenth(device, describe):
    device.holding[0], device.readings[:2] = 0xFFFF, [0xFFFF, 0xFFFE]
    signed, wide = {"type": "int16", "scale": 0.1}, {"address": 300001, "type": "int32"}
    plant = describe(a=signed | {"address": 40001}, b=signed | {"address": 400001}, c=wide)
    assert [row[2:] for row in live_check(plant).tables[0].rows] == [
        ["-1", "-0.1", "good"],
        ["-1", "-0.1", "good"],
        ["-2", "-2", "good"],
    ]


def test_a_refusal_spoils_only_its_own_signals(device, describe):
    with closing(describe(temp=TEMP, heat=HEAT, x=TEMP | {"address": 30500}).new_link()) as link:
        readings = link.read()
        assert (readings["temp"].raw, readings["heat"].raw) == (400, 300)
        assert "exception 2" in readings["x"].fault
        device.refusing = True
        with pytest.raises(RefusedError):
            link.write("heat", 1)


def test_a_late_answer_over_tcp_is_not_taken_for_the_next(device, describe):
    with closing(describe(timeout=0.3, temp=TEMP).new_link()) as link:
        device.delay = 0.35
        assert "no answer" in link.read()["temp"].fault
        device.readings[0], device.delay = 555, 0.1
        assert link.read()["temp"].raw == 555


def test_a_late_answer_over_rtu_is_not_taken_for_the_next(tmp_path):
    def framed(*body):
        return bytes(body) + FramerRTU.compute_CRC(bytes(body)).to_bytes(2, "big")

    def slave(line):
        """It holds back its first answer until the next request, and knows no echo."""
        os.read(line, 8)
        request = os.read(line, 8)
        os.write(line, framed(1, 4, 2, 0, 111))
        time.sleep(0.03)
        if request[1] == 8:
            os.write(line, framed(1, 0x88, 1))
            os.read(line, 8)
        os.write(line, framed(1, 4, 2, 0, 222))

    with terminal() as (line, port):
        Thread(target=slave, args=[line], daemon=True).start()
        keys = {"kind": "modbus-rtu", "port": port, "parity": "N", "timeout": 0.3}
        with closing(plant_file(tmp_path, keys, temp=TEMP).new_link()) as link:
            assert "no answer" in link.read()["temp"].fault
            assert link.read()["temp"].raw == 222


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="needs mbpoll")
@pytest.mark.parametrize(("order", "flags"), [("CDAB", []), ("ABCD", ["-B"])])
def test_libmodbus_agrees_on_addresses_and_word_order(device, describe, order, flags):
    def mbpoll(table, reference, *values):
        options = ["-1", "-p", device.port, "-t", table, "-r", reference, *flags]
        return subprocess.check_output(["mbpoll", *map(str, options), "127.0.0.1", *values]).split()

    with closing(describe(temp=TEMP, heat=HEAT, x=FLOAT | {"order": order}).new_link()) as link:
        link.write("x", 12.5)
        assert mbpoll("4:float", 11)[-1] == b"12.5"
        assert float(mbpoll("3", 1)[-1]) == link.read()["temp"].raw == 400
        mbpoll("4:float", 11, "77.25")
        mbpoll("4", 1, "65535")
        assert (link.read()["x"].raw, link.read()["heat"].raw) == (77.25, -1)
