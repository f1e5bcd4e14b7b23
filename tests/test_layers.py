"""Imports point one way, and the stages that compute import nothing that talks to a server."""

import ast
from pathlib import Path

import pytest

import streamfs

ROOT = Path(streamfs.__file__).parent

# From the bottom. A part imports only parts before it.
ORDER = """
    errors limits arrays clock report message document kernels
    text settings counts select store sources
    features vocabulary naive_bayes feed worker trending learn serving collection
    monitor demo sklearn river web cli __main__
""".split()  # noqa: SIM905
PURE = ("text", "counts", "select", "kernels", "features", "naive_bayes")
INPUT_AND_OUTPUT = {"redis", "socket", "time", "subprocess", "pika", "confluent_kafka", "starlette"}


def imports(part):
    """Each module that a part imports, even inside a function, with the file that does."""
    for path in [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((alias.name, path.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((f"{node.module}.{alias.name}", path.name) for alias in node.names)


def test_every_part_has_a_place():
    parts = {path.stem for path in ROOT.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}
    assert parts - {"__init__"} == set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_imports_point_down(part):
    allowed = ORDER[: ORDER.index(part) + 1]
    if "collection" in allowed[:-1]:
        allowed += [*streamfs.__all__, ""]
    used = [(f"{name}.".split(".")[1], file) for name, file in imports(part) if name.startswith("streamfs")]
    assert [(name, file) for name, file in used if name not in allowed] == []


@pytest.mark.parametrize("part", PURE)
def test_the_mathematics_does_no_input_or_output(part):
    assert not {name.partition(".")[0] for name, _ in imports(part)} & INPUT_AND_OUTPUT
