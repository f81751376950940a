"""From one [graphs.NAME] table of a config to its network, or to its family of networks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from sweep.config import graph_axes
from sweep.config.config import GraphSpec, NodeTableSpec
from sweep.config.summary_spec import SummarySpec
from sweep.core.errors import SettingError, blaming
from sweep.inputs import families, sbm, summaries
from sweep.inputs.cells import Table
from sweep.inputs.families import Member, MemberError
from sweep.inputs.files import locate
from sweep.inputs.node_table import join_node_table
from sweep.inputs.parsed_files import ParsedFiles
from sweep.inputs.readers import read_graph_object
from sweep.inputs.selection import binned, select_nodes
from sweep.inputs.structure import Structure, simplify, simplify_each
from sweep.inputs.table import read_table
from sweep.networks.block_summary import reordered
from sweep.networks.network import Network

__all__ = ["ParsedFiles", "load_network", "load_networks"]


def _with_columns(table: pa.Table, more: pa.Table) -> pa.Table:
    """Return the columns of both tables. Of two with one name, that of `more` stays."""
    kept = [i for i, name in enumerate(table.column_names) if name not in more.column_names]
    columns = [*map(table.column, kept), *more.columns]
    return pa.table(columns, [table.column_names[i] for i in kept] + more.column_names)


def _with_blocks(network: Network, spec: GraphSpec) -> Network:
    """Return the network with its rule for blocks, and a column for each binned number."""
    if spec.blocks is None:
        return replace(network, block_rule=["block"] if spec.sbm else None)
    if spec.blocks == "leiden":
        return replace(network, block_rule="leiden")
    names, bins = [], {}
    for rule in spec.blocks:
        if isinstance(rule, str):
            names.append(rule)
        else:
            names.append(f"{rule.column}_bin")
            bins[names[-1]] = binned(network, rule)
    attributes = _with_columns(network.attributes, pa.table(bins))
    network = replace(network, attributes=attributes, block_rule=names)
    network.partition(names)  # This raises its errors now, while they can name their key.
    return network


def _from_summary(name: str, spec: GraphSpec, config_folder: Path) -> Network:
    summary, columns, file_hashes = spec.summary, dict[str, pa.Array](), {}
    if not isinstance(summary, SummarySpec):
        source = summary.data
        if source is None:
            source, file_hashes["summary"] = locate(summary, config_folder)
        summary, columns = summaries.read_summary(read_table(source, summary))
    edges, ids, attributes, notes, _ = summaries.stand_in(summary, columns, spec.stand_in_nodes)
    network = Network(name, edges, ids, attributes, ["block"], notes, file_hashes)
    # Blocks have one order everywhere, whatever their names and the order of the file's rows.
    order = [summary.labels.index(label) for label in network.partition(["block"])["labels"]]
    return replace(network, summary=reordered(summary.summary(), order))


@dataclass
class _Entry:
    """One [graphs.NAME] table while it is being loaded."""

    name: str
    spec: GraphSpec
    folder: Path
    random_seed: int
    parsed: ParsedFiles
    variant: Mapping[str, float]
    # Each node table is read once, however many graphs share it. With it is its file's hash.
    node_tables: dict[str | None, tuple[Table, dict[str, str]]] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"graphs.{self.name}"

    def name_of(self, member: Member) -> str:
        return "/".join([self.name, *member.values()])

    @contextmanager
    def naming(self, member: Member) -> Iterator[None]:
        """Make any error name this entry's key, and the member of the family that it is about."""
        try:
            with blaming(self.key):
                yield
        except MemberError as error:
            name = f"{self.name_of(member)}/{error.member}"
            raise SettingError(error.key or self.key, f"in {name}, {error.problem}") from None
        except SettingError as error:
            if not member:
                raise
            raise SettingError(error.key, f"in {self.name_of(member)}, {error.problem}") from None

    def files(self) -> list[Member]:
        """Return a member for each file that the path matches, or one empty member."""
        if not (self.spec.path and families.placeholders(self.spec.path, self.folder)):
            return [{}]
        with blaming(f"{self.key}.path"):
            return families.matching_members(self.spec.path, self.folder)

    def structures(self, file: Member) -> tuple[dict[str, Structure], dict[str, str]]:
        """Return the graphs of one source by their `split` value, and the hashes of its files."""
        spec = self.spec
        if isinstance(given := spec.data, Network):
            notes, is_assumed = list(given.notes), given.direction_is_assumed
            structure = Structure(given.edges, given.ids, given.attributes, notes, is_assumed)
            return {"": structure}, dict(given.file_hashes)
        if spec.sbm:
            draw = int(self.variant.get(graph_axes.DRAW, 0))
            return {
                "": simplify(sbm.generate(spec.sbm, self.random_seed, draw), spec, self.key)
            }, {}
        if spec.data is not None:
            return simplify_each(read_graph_object(spec.data, spec), spec, self.key), {}
        if spec.path:
            spec = spec.model_copy(update={"path": families.filled_in(spec.path, file)})
        path, sha256 = locate(spec, self.folder)
        return self.parsed.read(path, sha256, spec, self.key), {"graph": sha256}

    def _node_table(self, spec: NodeTableSpec, member: Member) -> tuple[Table, dict[str, str]]:
        if spec.path:
            spec = spec.model_copy(update={"path": families.filled_in(spec.path, member)})
        if spec.path not in self.node_tables:
            source, file_hashes = spec.data, {}
            if source is None:
                source, file_hashes["nodes"] = locate(spec, self.folder)
            self.node_tables[spec.path] = read_table(source, spec), file_hashes
        return self.node_tables[spec.path]

    def network(self, member: Member, structure: Structure, file_hashes: dict[str, str]) -> Network:
        """Return a graph with its node table joined, its nodes filtered and its blocks named."""
        edges, ids, attributes, notes, direction_is_assumed = structure
        if self.spec.nodes:
            with blaming(f"{self.key}.nodes"):
                table, table_hash = self._node_table(self.spec.nodes, member)
                joined, join_notes = join_node_table(table, self.spec.nodes, ids, member)
            attributes, notes = _with_columns(attributes, joined), [*notes, *join_notes]
            file_hashes = file_hashes | table_hash
        network = Network(
            name=self.name_of(member),
            edges=edges,
            ids=ids,
            attributes=attributes,
            block_rule=None,
            notes=notes,
            file_hashes=file_hashes,
            variant=self.variant,
            family=self.name if member else None,
            direction_is_assumed=direction_is_assumed,
        )
        network = select_nodes(network, self.spec, self.key)
        with blaming(f"{self.key}.blocks"):
            return _with_blocks(network, self.spec)


def _refuse_unlike_directions(networks: Sequence[Network], key: str) -> None:
    """One graph that lists its ties both ways suggests that another's one-way ties are arcs."""
    assumed = [network.name for network in networks if network.direction_is_assumed]
    known = [network.name for network in networks if not network.direction_is_assumed]
    if assumed and known:
        raise SettingError(
            f"{key}.directed",
            f"{assumed[0]} lists each edge one way and declares no direction, unlike {known[0]}. "
            "Set `directed = true` or `directed = false`.",
        )


def load_networks(
    name: str,
    spec: GraphSpec,
    config_folder: Path,
    random_seed: int,
    parsed: ParsedFiles | None = None,
    variant: Mapping[str, float] = {},
) -> list[Network]:
    """Return the one network of a plain entry, or those of a family in natural order.

    Args:
        name: The NAME of [graphs.NAME]. A family's networks are named NAME/<match>.
        spec: The keys of that table.
        config_folder: What its paths are relative to.
        random_seed: Seeds a generated graph that has no seed of its own.
        parsed: The cache of files that were parsed before.
        variant: The values of the parameters that change a generated graph.
    """
    if spec.summary is not None:
        with blaming(f"graphs.{name}.summary"):
            return [_from_summary(name, spec, config_folder)]
    if isinstance(spec.data, Network):
        if spec.data.summary:
            spec.refuse_all_but("data")
            return [replace(spec.data, name=name)]
        spec = spec.model_copy(update={"blocks": spec.blocks or spec.data.block_rule})
    if variant:
        spec = graph_axes.varied(spec, variant)
    entry = _Entry(name, spec, config_folder, random_seed, parsed or ParsedFiles(), variant)
    networks = []
    for file in entry.files():
        with entry.naming(file):
            structures, file_hashes = entry.structures(file)
        for value in sorted(structures, key=families.natural_order):
            member = file | {str(spec.split): value} if spec.split else file
            with entry.naming(member):
                networks.append(entry.network(member, structures[value], file_hashes))
    _refuse_unlike_directions(networks, entry.key)
    family_attributes = [network.attributes for network in networks]
    return [replace(network, family_attributes=family_attributes) for network in networks]


def load_network(
    name: str,
    spec: GraphSpec,
    config_folder: Path,
    random_seed: int,
    parsed: ParsedFiles | None = None,
    variant: Mapping[str, float] = {},
) -> Network:
    """Return the network of an entry that names one graph. It takes what `load_networks` does."""
    network, *others = load_networks(name, spec, config_folder, random_seed, parsed, variant)
    if others:
        raise SettingError(
            f"graphs.{name}",
            f"names a family of {len(others) + 1:,} graphs, where one is needed. Name one file, "
            "or give the family to `sweep.run`.",
        )
    return network
