"""Pickles name these functions, so they keep their names and their place."""

from ._core import Bundle, Table


def table_from_json(text: str) -> Table:
    return Table.from_json(text)


def bundle_from_bytes(data: bytes) -> Bundle:
    return Bundle.from_bytes(data)
