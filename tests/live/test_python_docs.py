"""The client's examples in docs/python.md, against the real service."""

import re
from contextlib import suppress
from pathlib import Path

from tests.live.crowd import Crowd
from tests.live.rig import eventually

PAGE = Path(__file__).parents[2] / "docs/python.md"


class Printed(Exception):
    """Ends an example that would go on for ever."""


def test_each_example_prints_something(rig, monkeypatch):
    section = PAGE.read_text().partition("## With a running service")[2]
    examples, lines = re.findall(r"```python\n(.*?)```", section, re.DOTALL), []

    def print_once(*values):
        lines.append(values)
        raise Printed

    def prints(example):
        with suppress(Printed):
            exec(example, names)
        return True

    crowd, names = Crowd(rig), {"print": print_once}
    monkeypatch.setattr("trodden.client.Client", rig.another_client)
    rig.start()
    with crowd.walking():
        for example in examples:
            eventually(lambda example=example: prints(example))
    assert len(lines) == len(examples) == 3
