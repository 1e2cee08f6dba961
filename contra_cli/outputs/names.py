"""The names of a run's files."""

import hashlib
import re
from collections import Counter

_LONGEST_LABEL = 80


def trait_labels(names: list[str]) -> list[str]:
    """Names that are safe inside a file name, and distinct even where letter case is ignored."""
    plain = [
        re.sub(r"[^\w.+=-]|\.(?=\.)", "_", name).encode()[:_LONGEST_LABEL].decode(errors="ignore")
        for name in names
    ]
    uses = Counter(label.casefold() for label in plain)
    return [
        label if uses[label.casefold()] == 1 else f"{label}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        for name, label in zip(names, plain, strict=True)
    ]
