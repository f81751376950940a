"""The tables that a folder holds when a run begins, which that run must not lose."""

from sweep.core.errors import UserError
from sweep.core.libraries import numerical_versions
from sweep.planning.plan import Plan
from sweep.results.folder import PROVENANCE, ResultsFolder, read_json
from sweep.results.table_files import finished_cells
from sweep.storage.store import Store


class EarlierTables:
    def __init__(self, folder: ResultsFolder, store: Store) -> None:
        self._folder, self._store = folder, store
        self.finished_cells = finished_cells(folder) if folder.has_manifest() else 0

    def can_be_rebuilt(self) -> bool:
        """Whether running their config again would bring them back without computing."""
        if self._folder.manifest().get("libraries") != numerical_versions():
            return False
        stored = self._store.keys()
        cells = (cell for window in self._folder.keys_of_tables() for cell in window["cells"])
        return sum(map(stored.issuperset, cells)) >= self.finished_cells

    def check_not_narrowed(self, plan: Plan) -> None:
        """Raise UserError if this plan would replace by fewer rows what cannot be rebuilt."""
        provenance = read_json(self._folder.root, PROVENANCE) if self.finished_cells else None
        replicates = provenance["config"]["replicates"] if provenance else 1
        is_narrower = plan.cell_count < self.finished_cells or plan.config.replicates < replicates
        if is_narrower and not self.can_be_rebuilt():
            raise UserError(
                f"{self._folder} holds {self.finished_cells:,} finished cells x {replicates:,} "
                "replicates, which its store cannot rebuild, and this run would leave fewer. "
                "Choose another folder with --out, or give them up with --replace."
            )

    def must_stay(self, finished_cells: int, has_ended: bool) -> bool:
        """Whether a run with this many finished cells must leave these tables in place."""
        if finished_cells >= self.finished_cells:
            return False
        return not (has_ended and self.can_be_rebuilt())
