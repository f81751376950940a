"""Knowing that a large sweep is finished and unchanged, without planning each of its cells again.

A run that ends without failures records a hash of all that its plan was made from, and of what it
left in the folder. If both still hold, planning would find every step stored, and the same tables
would be written again.
"""

import hashlib
import importlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

import pyarrow as pa

from sweep.core import codec
from sweep.core.installed import OUR_PACKAGES
from sweep.core.libraries import numerical_versions
from sweep.driver.study import study_of
from sweep.networks.network import Network
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder
from sweep.user.user_code import names_a_function


class _Record(TypedDict):
    sources: str
    functions: dict[str, str]  # The key of each, by the name that the config gives it.
    folder: str


def _content_of(network: Network) -> Iterator[bytes | pa.Buffer]:
    yield network.weighted_graph.key
    yield codec.encode([network.name, network.family, network.variant, network.block_rule])
    yield codec.encode([network.summary, network.file_hashes, network.facts()])
    for table in (pa.table({"id": network.ids}), network.attributes):
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as stream:
            stream.write_table(table)
        yield sink.getvalue()


def sources_digest(plan: Plan, folder: ResultsFolder) -> str | None:
    """Return a hash of the config, the networks and our own code, or None if more may matter."""
    # Another package's task may read anything while it plans.
    package = plan.task.parameters.__module__.partition(".")[0]
    if package not in OUR_PACKAGES and not names_a_function(plan.config.task):
        return None
    settings = [plan.name, plan.config.model_dump(exclude={"graphs"}), study_of(plan, folder)]
    graphs = {name: spec.model_dump(exclude={"data"}) for name, spec in plan.config.graphs.items()}
    try:
        digest = hashlib.sha256(json.dumps([settings, numerical_versions()]).encode())
    except TypeError:  # A dict from Python can hold any object.
        return None
    # An object among these, such as a node table, has gone into the networks.
    digest.update(json.dumps(graphs, default=lambda each: type(each).__name__).encode())
    for network in plan.networks:
        for content in _content_of(network):
            digest.update(codec.digest(content))
    for package in OUR_PACKAGES:
        for file in sorted(Path(importlib.import_module(package).__path__[0]).rglob("*.py")):
            digest.update(codec.digest(file.read_bytes()))
    return digest.hexdigest()


def record_finished(plan: Plan, folder: ResultsFolder, sources: str) -> None:
    functions = {name: loaded.input.key.hex() for name, loaded in plan.functions.items()}
    folder.write_finished(_Record(sources=sources, functions=functions, folder=folder.digest()))


def is_finished(plan: Plan, folder: ResultsFolder) -> bool:
    """Return whether the folder holds all that this plan would give. It needs no cells."""
    record: _Record | None = folder.read_finished()
    return bool(
        record
        and record["sources"] == sources_digest(plan, folder)
        and all(plan.load(name).input.key.hex() == key for name, key in record["functions"].items())
        and record["folder"] == folder.digest()
    )
