"""The limits on input size. Each limit is checked before the work that it bounds."""

from enum import Enum

from kappa_tune.errors import InputError


class Limit(Enum):
    BYTES = 100_000_000, "bytes"
    UNPACKED_BYTES = 500_000_000, "bytes when unpacked"
    ROWS = 2_000_000, "rows"
    COLUMNS = 20_000, "columns"
    CELLS = 20_000_000, "cells"
    FILES = 20_000, "files"
    SPECIMENS = 100_000, "specimens"
    QUERY_SPECIMENS = 1_000_000, "specimens"
    INPUTS = 1_000, "inputs"
    CATEGORIES = 1_000, "categories"
    POINTS = 2_000_000, "points"

    def __init__(self, max_count: int, noun: str) -> None:
        self.max_count = max_count
        self.noun = noun

    def enforce_count(self, count: int, location: object) -> None:
        if count > self.max_count:
            raise InputError(
                f"{location} is past the limit of {self.max_count:,} {self.noun}: it has at least "
                f"{count:,}. Remove what is not needed, or split the data."
            )


def enforce_shape(row_count: int, column_count: int, location: object) -> None:
    Limit.ROWS.enforce_count(row_count, location)
    Limit.COLUMNS.enforce_count(column_count, location)
    Limit.CELLS.enforce_count(row_count * column_count, location)
