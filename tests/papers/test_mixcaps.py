import numpy as np
import pytest
import torch

from spicule.methods.capsules import margin_loss, route
from spicule.methods.mixcaps.network import MixcapsNetwork, Trunk, boxed, without_padding
from spicule.methods.mixture import posterior


def literal_routing(lower, weights):
    """Procedure 1 of Sabour et al., for one example."""
    classes, _, capsules, _ = weights.shape
    votes = [[lower[:, i] @ weights[j, :, i] for j in range(classes)] for i in range(capsules)]
    logits = np.zeros((capsules, classes))
    for _ in range(3):
        upper = []
        for j in range(classes):
            total = 0
            for i in range(capsules):
                total += np.exp(logits[i, j]) / np.exp(logits[i]).sum() * votes[i][j]
            norm = np.linalg.norm(total)
            upper.append(norm**2 / (1 + norm**2) * total / norm)
        for i in range(capsules):
            for j in range(classes):
                logits[i, j] += votes[i][j] @ upper[j]
    return upper


@pytest.mark.parametrize("classes", [2, 3])
def test_fast_routing_is_the_literal_routing(classes):
    random = np.random.default_rng(0)
    lower, weights = random.normal(0, 0.4, (3, 8, 7)), random.normal(0, 0.5, (classes, 8, 7, 16))
    fast = route(torch.tensor(lower), torch.tensor(weights)).numpy()
    np.testing.assert_allclose(fast, [literal_routing(one, weights) for one in lower], atol=1e-9)


def test_the_margin_loss():
    outputs, targets = torch.tensor([[0.3, 0.5], [0.95, 0.05]]), torch.tensor([[0, 1], [1, 0]])
    assert margin_loss(outputs, targets).item() == pytest.approx((0.5 * 0.2**2 + 0.4**2) / 2)


def test_a_patch_is_the_outlines_box_padded_with_zeros():
    outline = torch.zeros(1, 3, 80, 80)
    outline[0, 0, 30, 45] = outline[0, 2, 41, 35] = 1
    outline[0, 1, 70, 70] = 0.2
    patch = boxed(torch.full_like(outline, 500), outline)[0]
    expected = torch.zeros(80, 80)
    expected[30:42, 35:46] = 1
    assert patch.equal(torch.stack([2 * expected] * 3 + [expected]))


def test_skipping_the_padding_changes_neither_outputs_nor_gradients():
    torch.manual_seed(0)
    # Each edge in turn just within, and just beyond, what the two smaller crops can hold.
    edges = [(31, 49), (30, 49), (31, 50), (23, 57), (22, 57), (23, 58), (0, 80), (39, 41)]
    outline = torch.zeros(2 * len(edges), 3, 80, 80)
    for index, (start, stop) in enumerate(edges):
        outline[2 * index, :, start:stop, 39:41] = outline[2 * index + 1, :, 39:41, start:stop] = 1
    patches = boxed(500 * torch.randn_like(outline), outline).double()
    trunk, results = Trunk(4, 8).double(), []
    middles, order = without_padding(patches)
    assert [group.shape[-1] for group in middles] == [32, 48, 80]
    for maps in (trunk(middles), trunk([patches[order]])):
        results.append((maps, torch.autograd.grad(maps.square().sum(), list(trunk.parameters()))))
    torch.testing.assert_close(*results)
    network, patches = MixcapsNetwork("capsules", 2, 4), patches.float()
    torch.testing.assert_close(network.blend(patches), network.mixture([patches]))


@pytest.mark.parametrize("experts", [1, 2, 3])
def test_the_output_blends_the_experts_by_the_gate(experts):
    torch.manual_seed(0)
    mixture, patches = MixcapsNetwork("capsules", experts, 4).mixture, [torch.rand(2, 4, 80, 80)]
    weights, outputs = mixture.opinions(patches)
    blend = sum(weights[:, [i]] * expert(patches) for i, expert in enumerate(mixture.experts))
    torch.testing.assert_close(weights.sum(dim=1), torch.ones(2))
    torch.testing.assert_close(mixture(patches), blend)
    assert outputs.shape == (2, experts, 2)


def test_the_posterior_is_bayes_rule():
    weights, outputs = torch.tensor([[0.75, 0.25]]), torch.tensor([[[0.8, 0.2], [0.1, 0.9]]])
    assert posterior(weights, outputs)[0].tolist() == pytest.approx([0.4, 0.6])
