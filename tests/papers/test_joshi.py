import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from spicule.analysis.view import Subject
from spicule.errors import InputError
from spicule.imaging.grid import Grid
from spicule.imaging.scan import Scan
from spicule.methods.joshi.examples import THRESHOLDS, Examples, class_weights
from spicule.methods.joshi.method import Joshi
from spicule.methods.joshi.network import JoshiNetwork
from spicule.methods.joshi.phases import Phases
from spicule.methods.joshi.schedule import has_converged, plateau_rate
from spicule.nodules.outline import Outline
from spicule.training.hardware import mixed_precision
from spicule.training.loop import Run

NARROW = Joshi(width=2)
ROWS = np.arange(24)


def centred(hu):
    grid = Grid.axial(hu.shape, (1, 1, 1))
    return Subject.of(Scan(hu, grid, grid), Outline(np.ones((1, 4, 4), bool), (8, 30, 30)))


@pytest.fixture(scope="module")
def examples():
    random = np.random.default_rng(0)
    return Examples(
        subjects=list(map(centred, random.integers(-1000, 200, (24, 16, 64, 64), np.int16))),
        malignant=ROWS % 2 == 1,
        ratings=random.uniform(1, 4, (24, 8)),
        patients=np.array([f"P{row // 2}" for row in ROWS]),
    )


@pytest.fixture
def run(tmp_path):
    return Run(folder=tmp_path, epochs=1)


def test_the_streams_see_the_middle_slices_and_end_at_the_papers_shape():
    with torch.device("meta"):
        network = JoshiNetwork((1, 8, 16), 64, explained=True)
    assert network.streams[1](torch.empty(2, 16, 40, 40, device="meta")).shape == (2, 512, 5, 5)
    seen = [list(range(16))[stream.slices] for stream in network.streams]
    assert seen == [[8], list(range(4, 12)), list(range(16))]


def test_the_window_is_minus_1000_to_200():
    network = JoshiNetwork((1,), 2, explained=False).eval()
    levels = torch.tensor([-2000.0, -1000, -990, 190, 200, 900])
    maps = network.features(levels.view(6, 1, 1, 1).expand(6, 16, 40, 40))
    same = [torch.equal(maps[i], maps[i + 1]) for i in range(5)]
    assert same == [True, False, False, False, True]


def test_augmentation_turns_and_shifts_but_keeps_the_scale(examples):
    hu = np.zeros((16, 64, 64), np.int16)
    hu[..., 30:34, 40:44] = 1000  # 10 mm from the centre.
    spot = replace(examples, subjects=[centred(hu)])
    moved = spot.cubes([0] * 40, np.random.default_rng(0))[:, 8]
    steps = np.arange(40) - 19.5
    centres = (moved * (steps + 1j * steps[:, None])).sum(axis=(1, 2)) / 16_000
    assert moved.sum(axis=(1, 2)) == pytest.approx(16_000, rel=0.05)
    assert 8.8 < abs(centres).min() < 9.5 < 10.5 < abs(centres).max() < 11.2
    assert len(set(np.angle(centres) // (np.pi / 2))) == 4


@pytest.mark.parametrize("ratio", [3, 4, 5])
def test_the_sets_are_disjoint_and_in_ratio(examples, run, ratio):
    sets = Joshi(ratio=ratio).split(examples, ROWS, run)
    assert sorted([*sets.full, *sets.partial, *sets.held]) == ROWS.tolist()
    assert len(sets.full) + len(sets.held_full) == 24 // (ratio + 1)
    trained = examples.patients[[*sets.full, *sets.partial]]
    assert sets.held.size
    assert not set(trained) & set(examples.patients[sets.held])


def test_each_phase_changes_exactly_the_weights_that_it_should(examples, run):
    network = JoshiNetwork((1, 8, 16), 2, explained=True)
    sets, changed = NARROW.split(examples, ROWS, run), {}
    for phase in Phases(network, examples, sets, regression=False, epochs=2):
        before = copy.deepcopy(network.state_dict())
        run.train(network, phase)
        moved = {key for key, now in network.state_dict().items() if not before[key].equal(now)}
        parts = {key.partition(".")[0] for key in moved}
        assert moved == {key for key in before if key.partition(".")[0] in parts}
        changed[phase.name] = parts, phase.examples
    assert list(changed.values()) == [
        ({"streams", "attributes", "malignancy"}, len(sets.full)),
        ({"streams", "malignancy"}, len(sets.partial)),
        ({"streams", "attributes"}, len(sets.full)),
        ({"malignancy"}, len(sets.partial)),
    ]


@pytest.mark.parametrize("mode", ["classification", "regression"])
def test_only_the_fully_annotated_attributes_matter(examples, run, mode):
    method = replace(NARROW, attributes=mode, streams=(1,))
    sets = method.split(examples, ROWS, run)

    def weights(name, scrambled):
        ratings = examples.ratings.copy()
        ratings[scrambled] = 6 - ratings[scrambled]
        network, _ = method.fit(replace(examples, ratings=ratings), ROWS, run.within(name))
        return torch.cat([value.flatten() for value in network.state_dict().values()])

    plain = weights("plain", [])
    assert plain.equal(weights("partial", np.setdiff1d(ROWS, [*sets.full, *sets.held_full])))
    assert not plain.equal(weights("full", sets.full))


def test_unrated_attributes_are_not_reported(examples, run):
    ratings = np.full_like(examples.ratings, np.nan)
    network, epochs = NARROW.fit(replace(examples, ratings=ratings), ROWS, run.within("none"))
    assert (network.reported, list(epochs)) == ([], ["malignancy", "branch"])
    ratings[:, 6] = examples.ratings[:, 6]
    network, _ = NARROW.fit(replace(examples, ratings=ratings), ROWS, run.within("one"))
    assert network.reported == [6]


def test_one_nodule_is_refused(examples, run):
    with pytest.raises(InputError, match="too few"):
        NARROW.fit(examples, ROWS[:1], run)


def test_class_weights_balance_the_strict_thresholds():
    ratings = np.tile(THRESHOLDS.astype(float), (5, 1))
    ratings[0] += 0.25
    ratings[4] = np.nan
    assert THRESHOLDS.tolist() == [3, 3, 5, 3, 3, 3, 3, 3]
    weights = class_weights(ratings, np.arange(5))
    assert weights[:, 2] == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3, 0])


def test_the_rate_falls_fivefold_on_each_plateau():
    losses = [3, 2, 2.1, 2.2, 2, 1, 1.1, 1.2, 1.1]
    rates = [plateau_rate(0, losses[:count]) for count in range(10)]
    assert rates == pytest.approx([0.01] * 5 + [0.002] * 4 + [0.0004])


def test_a_phase_stops_below_one_per_cent_an_epoch():
    assert not has_converged([1] * 5)
    assert not has_converged([1.06, 1, 1, 1, 1, 1])
    assert not has_converged([1, 1.1, 1, 1.1, 1, 1])
    assert has_converged([9, 1.04, 1, 1, 1, 1, 1])


def test_phase_4_caches_turned_views_and_validates_on_plain_ones(examples, run):
    network = JoshiNetwork((1,), 2, explained=True).eval()
    sets = NARROW.split(examples, ROWS, run)
    *_, phase = Phases(network, examples, sets, regression=True)
    features, _, labels = phase.batch(np.full(60, 3), np.random.default_rng(0))
    assert len(np.unique(features, axis=0)) == 4
    assert set(labels) == {examples.malignant[sets.partial[3]]}
    with torch.no_grad(), mixed_precision():
        (logits,) = network(torch.as_tensor(examples.cubes(sets.held)))
        truth = torch.as_tensor(examples.malignant[sets.held]).float()
        plain = torch.nn.functional.binary_cross_entropy_with_logits(logits, truth)
        assert phase.validate() == pytest.approx(plain.item(), rel=0.02)
