"""What an objective declares, and what it is measured on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sweep.task import Network, Settings
from sweep_tasks.cascade.arrays import Sizes
from sweep_tasks.cascade.models.model import CellParameters
from sweep_tasks.numerics.arrays import Floats, Nodes


class Simulated(NamedTuple):
    """The seed sets of a front, and what they reached in the cascades that score them."""

    sets: Sequence[Nodes]
    sizes: Sizes  # Shape (sets, simulations).
    costs: Floats | None  # By node, if the cell has costs.
    # If the cell is about blocks: the mean share of each that is reached, and its standard error.
    block_shares: Floats | None = None  # Shape (sets, blocks).
    block_errors: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Objective:
    """A number by which seed sets are compared.

    Attributes:
        name: Its column in the table `fronts`.
        measure: Returns its columns, each with a value per seed set. It returns none if the cell
            does not have this objective.
        has_error: Whether it is an estimate, whose standard error is in the column `name`_se.
        parameters: The parameters of `cascade.front` that belong to it.
        check: Raises SettingError if those do not suit the network.
        heading: Its name in a listing.
        style: The format of a value there.
        axis_label: Its name in a figure.
        chart_title: That of the figure of the sets that are best by it, if it is to be maximised.
    """

    name: str
    measure: Callable[[Simulated], Mapping[str, Floats]]
    has_error: bool = False
    parameters: type[Settings] = Settings
    check: Callable[[CellParameters, Network], None] = lambda given, network: None
    heading: str
    style: str
    axis_label: str
    chart_title: str = ""

    @property
    def error_column(self) -> str | None:
        return f"{self.name}_se" if self.has_error else None

    @property
    def columns(self) -> dict[str, type]:
        """Its columns in the table `fronts`, with their types."""
        return {name: float for name in (self.name, self.error_column) if name}
