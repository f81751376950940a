"""Writing a window's rows as a piece of each table. Workers encode them, if there are many."""

import secrets
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import pyarrow as pa

from sweep.core.steps import Input, Step
from sweep.driver import tables
from sweep.driver.encoding import EncodedPortion, encode_rows, encoded
from sweep.planning.plan import Goal
from sweep.results.folder import ResultsFolder
from sweep.results.fragments import TableFile
from sweep.results.rows import Portion
from sweep.results.table_files import piece_name

# Hands a step to the workers. The function is called with its result, or with None if it fails.
Send = Callable[[Step, Callable[[EncodedPortion | None], None]], None]


@dataclass
class _Errand:
    goals: Sequence[Goal]
    is_back: bool = False
    result: EncodedPortion | None = None

    def receive(self, result: EncodedPortion | None) -> None:
        self.is_back, self.result = True, result


class _Abandoned(Exception):
    """Raised into the drafts, which then remove themselves."""


class WindowWriter:
    """No piece is replaced until all are written.

    Attributes:
        errands: The shares that workers have been sent, and that are not written yet.
        statuses: How many of the cells written so far are done, failed and pending.
    """

    def __init__(self, folder: ResultsFolder, window: int, rows: tables.WindowRows) -> None:
        self._folder, self._window, self._rows = folder, window, rows
        self._schemas: dict[str, pa.Schema] = {}
        self.errands, self.has_many_rows = deque[_Errand](), len(rows.shares) > 1
        self._begin()

    def _begin(self) -> None:
        self._unsent, self.statuses = deque(self._rows.shares), Counter[str]()
        self._drafts, self._files = ExitStack(), dict[str, TableFile]()

    def _open(self, table: str, schema: pa.Schema) -> TableFile:
        draft = self._folder.pieces.replacing(piece_name(table, self._window))
        return TableFile(self._drafts.enter_context(draft), self._schemas.get(table, schema))

    def _append(self, portion: EncodedPortion) -> None:
        self.statuses += portion.statuses
        # `cells` is opened first and so replaced last: no cell is shown as done without its rows.
        for fragment in sorted(portion.fragments, key=lambda each: each.table != "cells"):
            if fragment.table not in self._files:
                self._files[fragment.table] = self._open(fragment.table, fragment.schema)
            self._files[fragment.table].append(fragment)

    def _next_share(self) -> tuple[Sequence[Goal], Portion]:
        """Take the next share, or a part of it if its rows were compressed to much less."""
        goals = self._unsent.popleft()
        portion = self._rows.portion(goals)
        if len(goals) == 1 or portion.decoded_bytes() <= 3 * tables.PORTION_BYTES:
            return goals, portion
        self._unsent.extendleft([goals[len(goals) // 2 :], goals[: len(goals) // 2]])
        return self._next_share()

    def _encode_here(self, goals: Sequence[Goal], portion: Portion | None = None) -> EncodedPortion:
        return encoded(self._rows.groups(goals, portion), self._wants_empty(goals))

    def _wants_empty(self, goals: Sequence[Goal]) -> bool:
        """The first window's pieces are written even if they have no rows."""
        return not self._window and goals[0] is self._rows.shares[0][0]

    def advance(self, send: Send | None = None, room: int = 0) -> bool:
        """Send out up to `room` more shares, and write those that are back. Return whether all are.

        Without `send`, all are encoded in this process.
        """
        with self._drafts as drafts:  # An error removes them, and may be one of a full disk.
            while self.errands and self.errands[0].is_back:
                errand, room = self.errands.popleft(), room + 1
                # Only the driver can find out which cell's rows do not fit.
                self._append(errand.result or self._encode_here(errand.goals))
            while self._unsent and not send:
                self._append(self._encode_here(*self._next_share()))
            while self._unsent and send and room > 0:
                self._send(send, *self._next_share())
                room -= 1
            if self._unsent or self.errands:
                self._drafts = drafts.pop_all()
                return False
            if not any(file.is_outgrown for file in self._files.values()):
                for file in self._files.values():
                    file.close()
                return True
            self._schemas = {name: file.schema for name, file in self._files.items()}
            self.abandon()
        self._begin()
        return self.advance(send, room)

    def _send(self, send: Send, goals: Sequence[Goal], portion: Portion) -> None:
        self.errands.append(errand := _Errand(goals))
        named = Input(portion, secrets.token_bytes(16))  # Hashing it would take too long.
        send(encode_rows(portion=named, with_empty=self._wants_empty(goals)), errand.receive)

    def abandon(self) -> None:
        """Remove the drafts, and leave the pieces as they were."""
        with suppress(_Abandoned), self._drafts:
            raise _Abandoned
