import numpy as np
import pytest

from metafs_cli.core.seeds import generator
from metafs_cli.optimizers.draws import FastGenerator, address_of
from metafs_cli.optimizers.maoa import (
    ModifiedArithmetic,
    Neighbourhood,
    centre,
    find_neighbour,
    move_bit,
)
from tests.optimizers.bench import candidates, context_of, rugged


@pytest.mark.parametrize(
    ("source", "target", "expected"), [(0, 3, [0, 1, 0, 1, 1, 0]), (4, 1, [1, 1, 0, 1, 0, 0])]
)
def test_nbmove_shifts_the_bits_between_in_rank_order(source, target, expected):
    order, mask = np.array([4, 2, 0, 5, 1, 3]), np.zeros(6, bool)
    mask[order] = [1, 0, 1, 0, 1, 0]
    move_bit(mask, order, source, target)
    assert mask[order].tolist() == expected


@pytest.mark.parametrize(("start", "shares"), [("sparse", [0.5, 0]), ("literal", [0.75, 0.5])])
def test_the_start_favours_the_better_half(start, shares):
    order = generator(1).permutation(1000)
    context = context_of(1000, population=30, iterations=0, order=order)
    masks = candidates(ModifiedArithmetic(start=start), context)[:, order]
    assert [masks[:, :500].mean(), masks[:, 500:].mean()] == pytest.approx(shares, abs=0.015)


def neighbour(bits, order, rng, guided):
    """NBMove or NBChange on a list of bits in rank order."""
    operator, direction, first, second, _ = rng.random(5)
    bits, places = bits.copy(), range(len(bits))
    if operator < 0.5:
        p = int(first * len(bits))
        q = [place for place in places if place != p][int(second * (len(bits) - 1))]
        bits.insert(q, bits.pop(p))
        return bits
    if guided:
        dropping = direction < 0.5 or all(bits)
        pool = sorted((place for place in places if bits[place] == dropping), key=order.item)
        place = (max if dropping else min)(pool[int(r * len(pool))] for r in (first, second))
    else:
        place = order.tolist().index(int(first * len(bits)))
    bits[place] = not bits[place]
    return bits


@pytest.mark.parametrize("guided", [True, False])
def test_every_step_follows_the_description(guided):
    D, N, T, order = 31, 5, 10, generator(2).permutation(31)
    columns = np.argsort(order)
    context = context_of(D, population=N, iterations=T, order=order)
    proposed = iter(candidates(ModifiedArithmetic(guided=guided, rsn=3), context))

    def evaluate(bits):
        mask = np.array(bits)[columns]
        np.testing.assert_array_equal(next(proposed), mask)
        return rugged(mask), bits

    rng = generator(0)
    fast = FastGenerator(rng, D)
    start = [(rng.random(D)[order] < 0.5) & (np.arange(D) < 16) for _ in range(N)]
    best, B = min((evaluate(bits.tolist()) for bits in start), key=lambda pair: pair[0])
    for t in range(1, T + 1):
        AF, PF = 0.2 + t * 0.8 / T, 1 - (t / T) ** 0.2
        for _ in range(N):
            if rng.random() > AF:
                heads = fast.draws(2)[1, order] < 32768
                x = np.where(heads, np.array(B) / (PF + 2.2e-16), np.array(B) * PF) * 0.499
                r = fast.draws(1)[0, order] / 65536
                tried = [evaluate((r < 1 / (1 + np.exp(-np.clip(x, 0, 1)))).tolist())]
            else:
                tried = [evaluate(neighbour(B, order, rng, guided)) for _ in range(3)]
            best, B = min([(best, B), *tried], key=lambda pair: pair[0])
    assert next(proposed, None) is None


def test_at_the_cap_a_new_gene_replaces_a_member():
    mask, order, rng = np.arange(100) < 3, np.arange(100), generator(0)
    around, neighbours = Neighbourhood(order, 3, guided=True), np.empty((200, 100), bool)
    centre(around, mask)
    for row in neighbours:
        find_neighbour(row, around, address_of(rng))
    assert neighbours.sum(axis=1).max() == 3
    assert neighbours.any(axis=0).sum() > 25
