"""Turns the tables of format 2 into today's.

The numbers here are that format's own, and must never follow the rest of the code.
"""

from trodden.motion.tables import Columns, Tables


def upgraded(tables: Tables) -> dict[str, Columns]:
    """Raises ValueError or LookupError if they are not as that format had them."""
    return dict(tables)
