import ast
from collections import Counter
from pathlib import Path

FOLDERS = ("actors", "benchmarks", "drivers", "motion", "runtime", "training", "trodden")


def test_no_two_classes_share_a_name():
    root = Path(__file__).parents[1]
    sources = {path.resolve() for folder in FOLDERS for path in (root / folder).rglob("*.py")}
    nodes = (node for source in sources for node in ast.parse(source.read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
