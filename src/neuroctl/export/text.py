"""The user's text, made safe to show in a comment."""

import re

_SPECIAL = re.compile(r'["\\]|(?<=\*)[/)]|(?<=[/(])\*|(?<=\?)\?')


def quoted(text: object) -> str:
    """One printable line in quotes, with no trigraph, and no comment mark of C or Structured Text.

    >>> print(quoted("温度 */ 1"))
    "温度 *\\/ 1"
    """
    marked = _SPECIAL.sub(r"\\\g<0>", str(text))
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in marked) + '"'
