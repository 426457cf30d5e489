"""Gradient descent on the networks of `core.links.network`, with torch."""

import numpy as np
import torch
from torch.nn import functional

from scribblecut.core.predictors.network.layers import forward

WIDTH = 24
STATES = 5  # of one episode in each step
BREAK_WEIGHT = 0.75
RATE = 0.012
DECAY = 0.03


def _affine(inputs, weight, bias, floor, added):
    outputs = functional.linear(inputs, weight.T, bias)
    outputs = outputs if added is None else outputs + added
    return outputs.relu_() if floor == 0 else outputs


class _Mix(torch.autograd.Function):
    """A chain of SciPy matrices applied to (nodes, states, width)."""

    @staticmethod
    def forward(context, state, chain):
        context.chain = chain
        return _through(chain, state)

    @staticmethod
    def backward(context, gradient):
        return _through([matrix.T for matrix in reversed(context.chain)], gradient), None


def _through(chain, state):
    mixed = state.detach().reshape(len(state), -1).numpy()
    for matrix in chain:
        mixed = matrix @ mixed
    return torch.from_numpy(mixed).view(state.shape)


class Network:
    """Weights under training. Inputs are standardised here, and that is folded in on export."""

    def __init__(self, name, sample, layers=0, width=WIDTH):
        self.name = name
        self.mean = torch.tensor(sample.mean(axis=0, dtype=np.float64), dtype=torch.float32)
        self.scale = torch.tensor(
            1 / (sample.std(axis=0, dtype=np.float64) + 0.2), dtype=torch.float32
        )
        shapes = {
            "first": (sample.shape[1], 2 * width),
            "second": (2 * width, width),
            "last": (width, 1),
        }
        for index in range(layers):
            shapes |= {f"{part}{index}": (width, width) for part in ("context", "own", "update")}
        self.weights = {}
        for part, shape in shapes.items():
            gain = 0.1 if part.startswith(("update", "last")) else 1
            self.weights[f"{name}.{part}.weight"] = gain * torch.randn(shape) / shape[0] ** 0.5
            self.weights[f"{name}.{part}.bias"] = torch.zeros(shape[1])

    def __call__(self, cues, chains=()):
        mixers = [lambda state, chain=chain: _Mix.apply(state, chain) for chain in chains]
        inputs = torch.from_numpy(cues).float().sub(self.mean).mul_(self.scale)
        return forward(self.weights, self.name, inputs, mixers, _affine)

    def exported(self):
        weights = {name: value.detach().clone() for name, value in self.weights.items()}
        first = weights[f"{self.name}.first.weight"].mul_(self.scale[:, None])
        weights[f"{self.name}.first.bias"] -= self.mean @ first
        return {name: value.numpy() for name, value in weights.items()}

    def train(self, loss, steps, rate=RATE):
        """Muon (Jordan et al. 2024) on the matrices and Adam on the rest, at a falling rate."""
        by_shape, rest = {}, []
        for value in self.weights.values():
            value.requires_grad_()
            matrix = value.ndim == 2 and value.shape[1] > 1
            (by_shape.setdefault(value.shape, []) if matrix else rest).append(value)
        adam = torch.optim.Adam(rest, fused=True)
        momenta = {shape: torch.zeros(len(group), *shape) for shape, group in by_shape.items()}
        for step in range(steps):
            pace = rate * min((step + 1) / 50, 1 - step / steps)
            loss().backward()
            torch.nn.utils.clip_grad_norm_(self.weights.values(), 2, foreach=True)
            adam.param_groups[0]["lr"] = pace / 4
            adam.step()
            with torch.no_grad():
                for shape, group in by_shape.items():
                    momenta[shape].lerp_(torch.stack([value.grad for value in group]), 0.08)
                    for value, move in zip(group, _orthogonal(momenta[shape]), strict=True):
                        value.mul_(1 - pace * DECAY).sub_(move, alpha=pace)
            for value in self.weights.values():
                value.grad = None


def _orthogonal(matrices):
    """Newton-Schulz steps that bring every singular value near 1."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = x.mT @ x
        x = 3.4445 * x + x @ (2.0315 * gram @ gram - 4.775 * gram)
    return x


def episode_loss(network, episode, rng):
    """Overlap and cross-entropy for some states, plus the area that each correction spoils."""
    states = _some_states(episode, rng)
    odds = network(np.stack([episode.cues[i] for i in states], axis=1), episode.chains)
    total = episode.inside.sum()
    inside, outside = (
        torch.tensor(a / total, dtype=torch.float32) for a in (episode.inside, episode.outside)
    )
    chance = odds.sigmoid()
    miss = 1 - inside @ chance / (1 + outside @ chance)
    entropy = inside @ functional.softplus(-odds) + outside @ functional.softplus(odds)
    loss = (0.5 * torch.log(miss + 0.1) + 0.5 * torch.log(entropy + 0.3)).mean()
    later = [
        at
        for at in range(1, len(states))
        if episode.follows[states[at]] and states[at - 1] == states[at] - 1
    ]
    if later:
        decided = (2 * odds).sigmoid()
        change = decided[:, later] - decided[:, [at - 1 for at in later]]
        spoilt = inside @ (-change).relu() + outside @ change.relu()
        loss = loss + BREAK_WEIGHT * torch.log1p(spoilt / 0.03).sum() / len(states)
    return loss


def _some_states(episode, rng):
    """A stretch of corrections, more often an early one, and an opening or two."""
    follows = np.array(episode.follows)
    corrections, chosen = np.flatnonzero(follows), []
    if len(corrections):
        first = corrections[int(len(corrections) * rng.random() ** 2)] - 1
        chosen = list(range(first, min(first + STATES - 1, len(follows))))
    openings = rng.permutation(np.setdiff1d(np.flatnonzero(~follows), chosen))
    return [*chosen, *openings[: STATES - len(chosen)]]


def new_node_network(name, episodes):
    sample = np.concatenate([cues[::40] for episode in episodes[:400] for cues in episode.cues])
    return Network(name, sample, len(episodes[0].chains))


def fit_nodes(network, episodes, steps, rng, rate=RATE):
    def loss():
        return episode_loss(network, episodes[rng.integers(len(episodes))], rng)

    network.train(loss, steps, rate)
    return network.exported()


def fit_borders(cues, outline, weight, steps, rng):
    network = Network("border", cues, width=12)
    outline, weight = torch.from_numpy(outline).float(), torch.from_numpy(weight).float()

    def loss():
        some = rng.integers(len(cues), size=2048)
        return functional.binary_cross_entropy_with_logits(
            network(cues[some]), outline[some], weight[some]
        )

    network.train(loss, steps)
    return network.exported()
