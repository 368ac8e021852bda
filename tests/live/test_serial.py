import os
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Thread

import pytest
from live_support import drive, plant_file, terminal

from neuroctl.live.links.base import RefusedError
from neuroctl.workflows import live_check

SKETCH = Path(__file__).parents[2] / "examples/arduino/neuroctl_line/neuroctl_line.ino"
# Enough of an Arduino, on stdin and stdout. A tilde is not passed on, but makes a minute go by.
BOARD = """
#include <stdio.h>
#include <unistd.h>
enum { A0, OUTPUT };
unsigned long now;
unsigned long millis() { return now; }
int analogRead(int) { return 150; }
void analogWrite(int, int) {}
void pinMode(int, int) {}
struct {
  char letter;
  void begin(long) {}
  bool available() {
    if (::read(0, &letter, 1) != 1) _exit(0);
    if (letter == '~') now += 60000;
    return letter != '~';
  }
  char read() { return letter; }
  void print(const char *text) { dprintf(1, "%s", text); }
  void print(float value, int digits) { dprintf(1, "%.*f", digits, value); }
} Serial;
#include SKETCH
int main() { for (setup();;) loop(); }
"""


def described(folder, kind, port, temp, heat, timeout=0.3):
    link = {"kind": kind, "port": port, "startup": 0, "timeout": timeout}
    heater = {"tag": heat, "limits": [0, 100], "safe": 0}
    return plant_file(folder, link, temp={"tag": temp}, heat=heater)


@contextmanager
def answering(reply):
    """A port on which each line gets the text `reply(line)`."""

    def serve(line):
        with suppress(OSError), open(line, "rb", buffering=0) as requests:
            for request in requests:
                os.write(line, reply(request.decode().strip()).encode())

    with terminal() as (line, port):
        Thread(target=serve, args=[os.dup(line)], daemon=True).start()
        yield port


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_sketch_speaks_the_protocol_and_switches_off_in_silence(tmp_path):
    board = tmp_path / "board"
    build = ["g++", "-Wall", "-Werror", f'-DSKETCH="{SKETCH}"', "-xc++", "-", "-o", board]
    subprocess.run(build, input=BOARD.encode(), check=True)
    with terminal() as (line, port), subprocess.Popen(board, stdin=line, stdout=line) as process:
        try:
            plant = described(tmp_path, "serial", port, "temp", "heat", timeout=2)
            assert not drive(plant, tmp_path).failed
            with closing(plant.new_link()) as link:
                assert [own.raw for own in link.read().values()] == [23.24, 0]
                link.write("heat", 40.5)
                with pytest.raises(RefusedError):
                    link.write("heat", 101)
                assert link.read()["heat"].raw == 40.5
                link._port.write(b"~")
                assert link.read()["heat"].raw == 0
        finally:
            process.kill()


def test_a_late_or_partial_line_is_never_a_reading(tmp_path):
    replies = iter(["#1 2", "1.5 0\nbooting\n#1 21.5 0\n#2 22.5 nothing\n"])
    with (
        answering(lambda _: next(replies)) as port,
        closing(described(tmp_path, "serial", port, "t", "h").new_link()) as link,
    ):
        assert "no answer" in link.read()["temp"].fault
        temp, heat = link.read().values()
    assert temp.raw == 22.5
    assert "nothing" in heat.fault


def test_tclab_is_only_read_by_check_and_gets_back_in_step(tmp_path):
    heard, state = [], {"T1": "21.5", "R1": "0.0", "VER": "TCLab Firmware 2.0.1", "late": ""}

    def firmware(line):
        heard.append(line)
        if line.startswith("Q1 "):
            state["R1"], line = line[3:], "R1"
        if state.pop("stall", False):
            state["late"] = "99.0\r\n"
            return ""
        late, state["late"] = state["late"], ""
        return f"{late}{state[line]}\r\n"

    with answering(firmware) as port:
        plant = described(tmp_path, "tclab", port, "T1", "Q1")
        assert live_check(plant).facts["ok"]
        assert heard == ["T1", "R1"]
        session = drive(plant, tmp_path, {2: lambda: state.update(stall=True)})
    assert (session.bad_samples, session.values["temp"], heard[-1]) == (1, 21.5, "Q1 0")
    assert "99" not in (tmp_path / "log.csv").read_text()
