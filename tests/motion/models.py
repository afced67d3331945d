"""Compares models, or their parts."""

from trodden.motion.tables import tables_of


def stored(part):
    return tables_of(part.sheets())


def contents(part):
    """All that would be saved, but for what tells one run from another."""
    return {
        name: [column.tolist() for column in columns.values()]
        for name, columns in stored(part).items()
        if name != "origins"
    }
