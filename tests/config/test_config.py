import pytest

from sweep.config import overrides
from sweep.config.config import Config
from sweep.config.grid import Range, axes
from sweep.core.errors import UserError
from sweep.core.settings import validate
from sweep.planning.plan import Plan

GOOD = """task = "ising.control"
replicates = 2
[graphs.g]
path = "edges.txt"
nodes = "nodes.csv"
blocks = ["team"]
[params]
beta_factor = 2
budget = 1
ambient = "bias"
[grid]
g = { from = 0, to = 1, count = 2 }
strategy = ["block"]
"""
FILES = 'path = "edges.txt"\nnodes = "nodes.csv"\nblocks = ["team"]'
MISTAKES = [
    ("ising.control", "ising.contrl", "task: ", "Did you mean 'ising.control'?"),
    ('task = "ising.control"', "", "task: missing", "Add `task"),
    ("replicates", "replicats", "replicats: unknown", "Did you mean 'replicates'?"),
    ("replicates = 2", "replicates = 0", "replicates: ", "greater than or equal to 1"),
    ("replicates = 2", "replicates = 2.5", "replicates: ", "integer"),
    ("replicates = 2", "replicates = 99999999", "grid: ", "limit"),
    ("replicates = 2", "replicates = ", "not valid TOML", "line 2"),
    ("[graphs.g]", "[graphs]", "graphs: ", "[graphs.friends]"),
    ("[graphs.g]", "[graph.g]", "graph: ", "Did you mean 'graphs'?"),
    ("[params]", "[parameters]", "parameters: unknown", "Did you mean 'params'?"),
    ("budget = 1", "budget = 1\nrandom_seed = 1", "params.random_seed: ", "move it above"),
    ("beta_factor", "beta_facter", "params.beta_facter: ", "Did you mean 'beta_factor'?"),
    ("beta_factor = 2", "", "params.beta_factor: missing", "`beta = ...`"),
    ("beta_factor = 2", "beta_factor = 2\nbeta = 1", "params.beta: ", "Keep one"),
    ("beta_factor = 2", "beta_factor = nan", "params.beta_factor: ", "finite"),
    ("beta_factor = 2", 'beta_factor = "2"', "params.beta_factor: ", "number"),
    ("beta_factor = 2", "beta_factor = true", "params.beta_factor: ", "number"),
    ("budget = 1", "budget = -1", "params.budget: ", "greater than or equal to 0"),
    ("budget = 1", "budget = [1, 2]", "params.budget: ", "move it under [grid]"),
    ("budget = 1", "budget = 1\ng = 1", "grid.g: ", "Keep one"),
    ("strategy =", "stratgy =", "grid.stratgy: ", "Did you mean 'strategy'?"),
    ('["block"]', '["blok"]', "grid.strategy: ", "Did you mean 'block'?"),
    ('["block"]', '"block"', "grid.strategy: ", "under [params]"),
    ('["block"]', "[]", "grid.strategy: ", "list of values"),
    ("count = 2", "cont = 2", "grid.g.cont: ", "Did you mean 'count'?"),
    ("count = 2", "count = 2, log = true", "grid.g: ", "above 0"),
    ('ambient = "bias"', "", "grid.g: ", "Add `ambient`"),
    ('"bias"', '"bais"', "params.ambient: ", "Did you mean 'bias'?"),
    ('"bias"', '"team"', "params.ambient: ", "numbers"),
    ('"bias"', "3", "params.ambient: ", "node column"),
    ('"bias"', '{ column = "team", values = { x = 1 } }', "params.ambient.values: ", "'y'"),
    ('"bias"', '{ column = "team", value = {} }', "params.ambient.value: ", "'values'?"),
    ('["team"]', '["teem"]', "graphs.g.blocks: ", "Did you mean 'team'?"),
    ('["team"]', "3", "graphs.g.blocks: ", "list of node columns"),
    ('blocks = ["team"]', "", "graphs.g.blocks: ", "needs blocks"),
    ("edges.txt", "edgs.txt", "graphs.g: ", "Did you mean 'edges.txt'?"),
    ('path = "edges.txt"', "", "graphs.g: ", "exactly one of path, url, sbm"),
    ("[grid]", "[zip]\nstart = ['random']\nsteps = [1, 2]\n[grid]", "zip: ", "steps has 2"),
    ("[grid]", "[zip]\nsteps = [1, -2]\n[grid]", "zip.steps: ", "greater"),
    ("[grid]", "[sample]\ncount = 2\nranges.g = {}\n[grid]", "sample.ranges.g: ", "Keep one"),
    ("[grid]", "[sample]\ncount = 2\nranges.steps.to = 1\n[grid]", "ranges.steps.from", "Add"),
    ('["team"]', '[{ column = "bias", bins = [2, 1] }]', "graphs.g.blocks.bins: ", "rising"),
    ("path =", 'keep.team = ["z"]\npath =', "graphs.g.keep.team: ", "no node has 'z'"),
    ("path =", "keep.bias.min = 2\npath =", "graphs.g.keep.bias: ", "no edge"),
    ("path =", "keep.bias.least = 2\npath =", "graphs.g.keep.bias.least: ", "'min'"),
    ("path =", "url =", "graphs.g.sha256: ", "sha256sum"),
    ("path =", "directed = true\npath =", "graphs.g.directed: ", "`directed = false`"),
    (FILES, "sbm = { sizes = [9, 9], coupling = [[1]] }", "graphs.g.sbm.coupling: ", "2 rows"),
    (FILES, "sbm = { sizes = [3], coupling = [[5]] }", "graphs.g.sbm.coupling.0.0: ", "most 2"),
    (FILES, "sbm = { sizes = [4, 8], coupling = [[1, 1], [1, 1]] }", "coupling.1.0: ", "be 0.5"),
    (FILES, "sbm = { sizes = [1e12], coupling = [[1]] }", "graphs.g.sbm.sizes: ", "limit"),
]


@pytest.mark.parametrize(("old", "new", "key", "fix"), MISTAKES)
def test_a_mistake_gets_the_file_the_key_and_the_fix(study, old, new, key, fix):
    assert old in GOOD
    study.write(
        GOOD.replace(old, new),
        edges_txt="1 2\n2 3\n",
        nodes_csv="id,team,bias\n1,x,0\n2,x,1\n3,y,2\n",
    )
    with pytest.raises(UserError) as caught:
        Plan(study.config)
    message = str(caught.value)
    assert message.startswith(f"{study.config}: ")
    assert key in message
    assert fix in message


def values(start, stop, count, log=False):
    return list(validate(Range, {"from": start, "to": stop, "count": count, "log": log}).values())


def test_a_wider_range_keeps_the_values_of_a_narrower():
    assert values(-0.3, 0.7, 11) == [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    assert set(values(0, 1, 4)) < set(values(-1, 2, 10))
    assert values(0.1, 100, 4, log=True) == [0.1, 1, 10, 100]
    assert set(values(1, 10, 4, log=True)) < set(values(0.1, 100, 10, log=True))


def config(**tables):
    return validate(Config, {"task": "t", "graphs": {"g": {"path": "g"}}, **tables})


def test_zipped_axes_vary_together_and_multiply_with_the_grid(study):
    study.write(
        """task = "ising.control"
        graphs.g.sbm = { sizes = [9], coupling = [[3]] }
        grid.start = ["positive", "negative"]
        zip = { beta = [0.1, 0.2], budget = { from = 1, to = 2, count = 2 } }"""
    )
    cells = [cell.parameters for cell in next(Plan(study.config).windows()).cells]
    assert [(cell["beta"], cell["budget"]) for cell in cells] == [(0.1, 1), (0.2, 2)] * 2


@pytest.mark.parametrize("design", ["sobol", "random"])
def test_a_larger_sample_keeps_the_points_of_a_smaller(design):
    ranges = {"a": {"from": 1, "to": 100, "log": True}, "b": {"from": 0, "to": 9, "integer": True}}
    few, many = (
        axes(config(sample={"count": count, "design": design, "ranges": ranges}))[0]
        for count in (5, 64)
    )
    assert few == {name: drawn[:5] for name, drawn in many.items()}
    assert set(many["b"]) <= set(range(10))
    # A Sobol sample is balanced exactly, and a random one to within four errors.
    assert sum(a < 10 for a in many["a"]) == pytest.approx(32, abs=0 if design == "sobol" else 16)


def test_set_moves_a_parameter_to_where_it_belongs():
    given = {"params": {"budget": 1}, "grid": {"g": [1, 2]}, "graphs": {"a": {"path": "x"}}}
    for assignment in [
        "budget=[1, 2]",
        "g=3",
        "start=random",
        "replicates=4",
        "graphs.a.path=y.csv",
    ]:
        overrides.apply(given, assignment)
    assert given == {
        "params": {"g": 3, "start": "random"},
        "grid": {"budget": [1, 2]},
        "graphs": {"a": {"path": "y.csv"}},
        "replicates": 4,
    }
    with pytest.raises(UserError, match="quotes"):
        overrides.apply(given, "strategy=[full]")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("graphs.g.sbm = { sizes = [4e7], coupling = [[20]] }", "graphs.g.sbm.sizes"),
        ("graphs.g.path = 'x'\ngrid.p = { from = 0, to = 1, count = 9e6 }", "grid"),
        (
            "graphs.g.sbm = { sizes = [9e4], coupling = [[1]] }\nparams.simulations = 1e5",
            "params.simulations",
        ),
    ],
)
def test_what_cannot_fit_in_memory_is_refused(study, monkeypatch, text, key):
    monkeypatch.setattr("sweep.core.limits.memory_bytes", lambda: 10**9)
    with pytest.raises(UserError, match=f"{key}: .* this machine has 1 GB"):
        Plan(study.write(f'task = "cascade.front"\n{text}').config)
