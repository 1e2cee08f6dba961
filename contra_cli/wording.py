"""Users' text, and counts, in one-line messages."""

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST = 60


def shown(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "...")


def listed(cells: list, most: int = 5) -> str:
    more = f" and {len(cells) - most:,} more" if len(cells) > most else ""
    return ", ".join(map(shown, cells[:most])) + more


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def did_you_mean(typed: str, known: Iterable[str], least_likeness: float = 0.6) -> str:
    """Ends a message with the nearest known name, or else with the choices."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(typed.lower(), by_lower_case, 1, least_likeness)
    if nearest:
        return f"did you mean {shown(by_lower_case[nearest[0]])}?"
    return f"it has {listed(list(by_lower_case.values()), 10) or 'none'}."
