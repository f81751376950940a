"""Files of records: large and small values together, damage, and those of the first release."""

from pathlib import Path

import numpy as np

from sweep.storage.directory import Directory
from sweep.storage.parts import Record, part_sizes, read_part, records_in
from sweep.storage.store import Store

RELEASED = Path(__file__).parents[1] / "released/format-1/ising/store"


def test_large_and_small_values_are_read_back_before_and_after_reopening(tmp_path):
    rng, store = np.random.default_rng(0), Store(Directory.at(tmp_path))
    sizes = [70_000, 3, 65_535, 65_536, 200_000, 150_000, 1, 300]
    values = {rng.bytes(16): rng.bytes(size) for size in sizes}
    for key, value in values.items():
        store.add(Record(key, 0.5, value))
    store.flush()
    assert store.read(values) == Store(Directory.at(tmp_path)).read(values) == values

    (part,) = tmp_path.glob("*.part")
    part.write_bytes(part.read_bytes()[:-1])
    assert not Store(Directory.at(tmp_path)).read(values)


def test_a_part_that_is_named_by_its_hash_is_read_unless_it_is_damaged(tmp_path):
    released = Directory.at(RELEASED)
    name, *_ = part_sizes(released)
    data = read_part(released, name)
    assert [*records_in(data)]
    (tmp_path / name).write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert read_part(Directory.at(tmp_path), name) is None
