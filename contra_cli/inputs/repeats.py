"""Finds a column that shows one person in several rows of a table."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, random_stream
from contra_cli.errors import InputError
from contra_cli.inputs.columns import Column
from contra_cli.wording import shown

# These match a name in lower case, without spaces or punctuation.
_PERSON = (
    "(patient|subject|subj|participant|person|individual|indiv|respondent|volunteer|proband|donor"
    "|animal|mouse|student|user|customer|client|employee)"
)
_SHORT_PERSON = "(pat|pt|sub|ind|case|child|member|record|sample|study|specimen)"
_ID = "(id|uid|uuid|guid|identifier)"
_NAMES_AN_ID = re.compile(
    f"{_ID}(no|nr|num|number|code)?|[ieprs]id|mrn|seqn|ssn|email|(nhs|medicalrecord)(no|number)"
    f"|.*{_PERSON}({_ID}|no|nr|nbr|num|number|code|key|name)|{_SHORT_PERSON}{_ID}|(pat|pt)(no|nr|num)"
    f"|{_ID}{_PERSON}"
)
_MAY_NAME_AN_ID = re.compile(f"{_PERSON}|sample|(full|sample)?name")  # Or school subjects, or yes and no.
# These match the words of a name.
_ENDS_OR_STARTS_WITH_ID = re.compile(f"{_ID} .*|.* {_ID}")
_NAMES_A_CATEGORY = re.compile(
    r"\b(site|batch|cent(er|re)|hospital|clinic|ward|lab|plate|well|lane|chip|array|run|scanner|visit|wave"
    r"|date|day|week|month|year|country|state|region|county|city|zip|postcode|school|cohort|arm|type)\b"
)

_MANY_LABELS = 10  # With fewer, a column called `subject` or `donor` is taken for a category.
_FEW_ROWS = 5  # a label, on average. With more, a column called `anything_id` is taken for a category.
_COMPARED_COLUMNS = 50
# Derived: ranks from 0 to 1 differ by 1/3 at random, and by this much less at a correlation of 0.3.
_LEAST_LIKENESS = 0.06
_LEAST_Z = 4.5  # Derived: chance passes it in under one column of 100,000.


def refuse_repeated_people(columns: Sequence[Column], compared: Array, categorical: Sequence[str]) -> None:
    """Refuse a column that repeats and is an ID, by its name or because its rows resemble each other.

    `compared` holds the target and features as numbers. `categorical` names declared categories.
    """
    codes = {column.name: _codes(column) for column in columns}
    keys = _within_families(codes)
    for column in columns:
        if _is_named_as_id(column.name, keys[column.name]):
            _refuse_repeat(column, keys[column.name], "looks like an ID", "rename it")

    categories = [name for name in codes if name in categorical or _NAMES_A_CATEGORY.search(_words(name))]
    ranks = pd.DataFrame(compared[:, :: -(-compared.shape[1] // _COMPARED_COLUMNS)]).rank(pct=True).to_numpy()
    suspects = [
        column
        for column in columns
        if column.name not in categories
        and _rows_are_alike(codes[column.name], ranks)
        and not any(_describes(codes[column.name], codes[category]) for category in categories)
    ]
    if suspects:
        finest = max(suspects, key=lambda column: codes[column.name].max())
        reason = "joins rows that are alike in the other columns, as an ID would"
        _refuse_repeat(finest, codes[finest.name], reason, "name it in --categorical")


def _refuse_repeat(column: Column, codes: Array, reason: str, otherwise: str) -> None:
    repeats = pd.Index(codes).duplicated() & (codes >= 0)
    if repeats.any():
        first, second = column.lines[codes == codes[repeats.argmax()]][:2]
        raise InputError(
            f"{column.path}: column {shown(column.name)} {reason}, and line {second} repeats line {first}. "
            f"One person's rows are not independent; give --group {shown(column.name)}, or {otherwise} "
            "if it is an ordinary category."
        )


def _codes(column: Column) -> Array:
    """0, 1, ... in the order of the values, and -1 where missing."""
    codes, labels = pd.factorize(pd.Series(column.text()).mask(column.missing()), sort=True)
    numbers = pd.to_numeric(pd.Series(labels, dtype=str).str.replace(",", "."), errors="coerce")
    places = np.argsort(np.argsort(numbers.to_numpy(float), kind="stable"))
    return np.append(places, -1)[codes]


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", name).replace("#", " no "))
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).casefold()


def _within_families(codes: dict[str, Array]) -> dict[str, Array]:
    """As in PLINK, an IID names a person only together with the FID."""
    names = {name.upper(): name for name in codes}
    if not {"FID", "IID"} <= names.keys():
        return codes
    family = codes[names["FID"]]
    member = codes[names["IID"]]
    pairs = np.unique(np.column_stack([family, member]), axis=0, return_inverse=True)[1].ravel()
    return codes | {names["IID"]: np.where(member < 0, -1, pairs)}


def _is_named_as_id(name: str, codes: Array) -> bool:
    words = _words(name)
    letters = words.replace(" ", "")
    n_labels = codes.max() + 1
    if _NAMES_AN_ID.fullmatch(letters):
        return n_labels > 2
    if n_labels < _MANY_LABELS or _NAMES_A_CATEGORY.search(words):
        return False
    if _ENDS_OR_STARTS_WITH_ID.fullmatch(words):
        return (codes >= 0).sum() <= _FEW_ROWS * n_labels
    return bool(_MAY_NAME_AN_ID.fullmatch(letters))


def _rows_are_alike(codes: Array, ranks: Array) -> bool:
    """Whether two rows with one value are more alike than two with neighbouring values.

    Rows that share a measurement, such as an age, are alike too, but no more than its neighbours' are.
    """
    # Shuffled, as adjacent rows of a sorted file would be alike for that reason.
    order = np.lexsort((random_stream(0, "repeats").random(len(codes)), codes))[(codes < 0).sum() :]
    _, starts, sizes = np.unique(codes[order], return_index=True, return_counts=True)
    repeated = np.flatnonzero(sizes[1:] > 1) + 1
    if len(repeated) < _LEAST_Z**2:
        return False
    first = ranks[order[starts[repeated]]]
    to_own = np.abs(first - ranks[order[starts[repeated] + 1]])
    to_neighbour = np.abs(first - ranks[order[starts[repeated - 1]]])
    likeness = (to_neighbour - to_own).mean(axis=1)
    return bool(likeness.mean() > _LEAST_LIKENESS and likeness.sum() > _LEAST_Z * np.linalg.norm(likeness))


def _describes(codes: Array, category: Array) -> bool:
    """Whether a column is a property of a category's labels, as a site's altitude is."""
    n_labels = len(np.unique(category))
    n_pairs = len(np.unique(np.column_stack([codes, category]), axis=0))
    return n_pairs == n_labels <= len(category) / _FEW_ROWS
