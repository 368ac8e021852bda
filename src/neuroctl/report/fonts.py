"""Names in any script: an installed font that has their characters, or else a stand-in."""

import re
import threading
from functools import cache
from itertools import groupby

from matplotlib.font_manager import FontProperties, fontManager, get_font

from neuroctl.runtime.errors import warn

_BASE = "DejaVu Sans"  # Comes with Matplotlib, and has the minus sign that CJK fonts may lack.
_CJK = (
    "Noto Sans CJK SC|Noto Sans SC|Source Han Sans SC|Source Han Sans CN|Microsoft YaHei|"
    "PingFang SC|Hiragino Sans GB|Heiti SC|SimHei|WenQuanYi Micro Hei|WenQuanYi Zen Hei|"
    "Noto Sans CJK JP|Noto Sans CJK TC|Microsoft JhengHei|Arial Unicode MS|Droid Sans Fallback|"
    "SimSun|Yu Gothic|Malgun Gothic"
)
_ENGLISH = {
    "温度": "temperature",
    "压力": "pressure",
    "流量": "flow",
    "液位": "level",
    "阀位": "valve position",
    "浓度": "concentration",
    "湿度": "humidity",
    "功率": "power",
    "电压": "voltage",
    "电流": "current",
    "速度": "speed",
    "时间": "time",
}
_stand_ins: dict[str, str] = {}
_lock = threading.Lock()


@cache
def families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return [_BASE, *[name for name in _CJK.split("|") if name in installed][:2]]


@cache
def _drawable() -> set[str]:
    paths = (fontManager.findfont(FontProperties(family=[name])) for name in families())
    return {chr(code) for path in paths for code in get_font(path).get_charmap()} | {"\n"}


def _stand_in(word: str) -> str:
    with _lock:
        first = not _stand_ins
        name = _stand_ins.setdefault(word, f"[{_ENGLISH.get(word, f'name {len(_stand_ins) + 1}')}]")
    if first:
        warn(
            f"No installed font can draw {word}, so plots show stand-ins such as {name}. Install "
            "Noto Sans CJK (Debian and Ubuntu: fonts-noto-cjk), then delete the font list in the "
            "folder that matplotlib.get_cachedir() names."
        )
    return name


def drawable(text: str) -> str:
    """The text, with a stand-in for each stretch that no font can draw."""
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", " ", text)
    if text.isascii():
        return text
    parts = (("".join(run), ok) for ok, run in groupby(text, _drawable().__contains__))
    return "".join(part if ok else _stand_in(part) for part, ok in parts)


def stand_ins(text: str) -> dict[str, str]:
    """The words behind the stand-ins in `text`."""
    with _lock:
        return {name: word for word, name in _stand_ins.items() if name in text}
