"""Dates that were saved as plain numbers."""

import re
from datetime import datetime

import numpy as np

from ..arrays import Array

_NAMED_DATE = re.compile(
    r"\b(date|datetime|timestamp|dob|born|birthday|birthdate|fecha|дата)\b|datum\b|日付|日期",
    re.IGNORECASE,
)
_LEAST_DATE = 10_000  # 1927 as a serial number; less is a year, or a count of days
_SPELLINGS = {8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"), 12: ("%Y%m%d%H%M",), 14: ("%Y%m%d%H%M%S",)}
_YEARS = range(1900, 2100)
# From 1990 to 2040: a spreadsheet's days, and Unix's seconds and milliseconds.
_COUNTS = ((32874, 51136), (6.3e8, 2.2e9), (6.3e11, 2.2e12))


def are_dates(numbers: Array, name: str) -> bool:
    """Whether a column's digits spell dates, as 20270102 does, or its name says that they are."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", name)
    return bool(_NAMED_DATE.search(words) and numbers.min() >= _LEAST_DATE) or _spell_dates(numbers)


def may_count_time(numbers: Array) -> bool:
    """Whether every number would be a recent date, counted in days or in seconds."""
    return any(low <= numbers.min() and numbers.max() <= high for low, high in _COUNTS)


def _spell_dates(numbers: Array) -> bool:
    if numbers.min() < 10**6 or (numbers != np.rint(numbers)).any():
        return False
    texts = [f"{number:08.0f}" for number in np.unique(numbers)]  # a leading 0 is often lost
    return any(
        all(_spells(text, spelling) for text in texts)
        for spelling in _SPELLINGS.get(len(texts[0]), ())
    )


def _spells(text: str, spelling: str) -> bool:
    try:
        date = datetime.strptime(text, spelling)
    except ValueError:
        return False
    return date.year in _YEARS and date.strftime(spelling) == text
