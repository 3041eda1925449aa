"""The losses as a textbook defines them, in the arithmetic of PyTorch or JAX.

They serve only to differentiate a loss's gradient, and never give a value or a first derivative.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

HUGE = 1e30
"""Stands in for infinity, so that a mass of 0 times its logarithm is 0."""


class Arrays(NamedTuple):
    """A framework's functions. `xp` has those that both name as NumPy does."""

    xp: Any
    special: Any
    vjp: Callable[..., Any]
    cast: Callable[[Any, Any], Any]
    take_along_axis: Callable[[Any, Any, int], Any]
    reduce: Callable[[Callable[[Any, Any], Any], tuple[Any, ...], Any], Any]
    """As functools.reduce, along the first axis of several tensors together."""
    with_derivatives: Callable[..., dict[str, Any]]
    """(exact, plain, values, moving) gives exact(values), with the derivatives of plain(values)
    by the tensors that `moving` names."""


class PlainLosses(Arrays):
    """Each loss before its weights and reduction. `a` has the call's arguments as attributes."""

    def absolute_loss(self, a: Any) -> Any:
        d = a.pred - a.target
        return d * self.xp.sign(d)  # JAX's abs has the slope 1 at 0

    def squared_loss(self, a: Any) -> Any:
        return (a.pred - a.target) ** 2

    def l2_loss(self, a: Any) -> Any:
        return a.x**2 / 2

    def huber_loss(self, a: Any) -> Any:
        d = a.pred - a.target
        return self.xp.where(abs(d) <= a.delta, d * d / 2, a.delta * (abs(d) - a.delta / 2))

    def smooth_l1_loss(self, a: Any) -> Any:
        d, divisor = a.pred - a.target, self.xp.where(a.beta > 0, 2 * a.beta, 1)
        return self.xp.where(abs(d) < a.beta, d * d / divisor, self.absolute_loss(a) - a.beta / 2)

    def hinge_loss(self, a: Any) -> Any:
        margin = 1 - (2 * self.xp.where(a.target == -1, a.target + 1, a.target) - 1) * a.pred
        return self.xp.where(margin > 0, margin, 0)

    def log_loss(self, a: Any) -> Any:
        sides = (a.target, a.pred + a.eps), (1 - a.target, 1 - a.pred + a.eps)
        if not a.clamp:
            return -sum(self._times_log(y, p) for y, p in sides)
        logs = [(y, p, self.xp.log(self.xp.where(p > 0, p, 1))) for y, p in sides]
        return -sum(y * self.xp.where((p > 0) & (log > -100), log, -100) for y, p, log in logs)

    def _times_log(self, y: Any, x: Any) -> Any:
        """y ln x, where 0 ln 0 is 0."""
        return y * self.xp.log(self.xp.where((y == 0) & (x == 0), 1, x))

    def _stirling(self, a: Any) -> Any:
        xp, y = self.xp, self.xp.where(a.target > 1, a.target, 1)
        return a.full * xp.where(a.target > 1, y * xp.log(y) - y + xp.log(2 * xp.pi * y) / 2, 0)

    def log_poisson_loss(self, a: Any) -> Any:
        return self.xp.exp(a.pred) - a.target * a.pred + self._stirling(a)

    def poisson_loss(self, a: Any) -> Any:
        return a.pred - self._times_log(a.target, a.pred + a.eps) + self._stirling(a)

    def pointwise_kl_div(self, a: Any) -> Any:
        if a.log_target:
            return self.xp.exp(a.target) * (a.target - a.pred)
        return self._times_log(a.target, a.target) - a.target * a.pred

    def sigmoid_cross_entropy(self, a: Any) -> Any:
        xp, p, t = self.xp, a.pred, a.target * (1 - a.smoothing) + a.smoothing / 2
        no, yes = 1 - t, a.pos_weight * t
        return xp.where(p > 0, no, -yes) * p + (no + yes) * xp.log1p(xp.exp(xp.where(p > 0, -p, p)))

    def cosine_loss(self, a: Any) -> Any:
        return 1 - (a.pred * a.target).sum(a.axis)

    def pairwise_squared_loss(self, a: Any) -> Any:
        d = a.pred - a.target
        return 4 * ((d - d.mean(-1)[..., None]) ** 2).sum(-1) / max(d.shape[-1] - 1, 1)

    def _log_softmax(self, x: Any) -> Any:
        return x - self.special.logsumexp(x, -1)[..., None]

    def _pick(self, x: Any, index: Any) -> Any:
        """Along the last axis. An index outside it is padding, or belongs to an ignored row."""
        index = self.xp.clip(index, 0, x.shape[-1] - 1)
        rank = max(x.ndim, index.ndim)
        x, index = (each[(None,) * (rank - each.ndim)] for each in (x, index))
        return self.take_along_axis(x, index, -1)

    def _classes_last(self, a: Any, x: Any) -> Any:
        """An input that has the classes along `axis`, or broadcasts to one that has."""
        return self.xp.moveaxis(self.xp.broadcast_to(x, a.pred.shape), a.axis, -1)

    def class_weight(self, a: Any) -> Any:
        if a.class_weights is None:
            return 1
        return self._pick(a.class_weights, a.target[..., None])[..., 0]

    def nll_loss(self, a: Any) -> Any:
        own = self._pick(self._classes_last(a, a.pred), a.target[..., None])[..., 0]
        return -self.class_weight(a) * own

    def cross_entropy(self, a: Any) -> Any:
        p, s = self._classes_last(a, a.pred), a.smoothing
        if a.softcap is not None:
            p = a.softcap[..., None] * self.xp.tanh(p / a.softcap[..., None])
        lse = self.special.logsumexp(p, -1)
        own = self.class_weight(a) * (lse - self._pick(p, a.target[..., None])[..., 0])
        every = (lse[..., None] - p) * (1 if a.class_weights is None else a.class_weights)
        return (1 - s) * own + s * every.mean(-1) + a.z_loss * lse**2

    def softmax_cross_entropy(self, a: Any) -> Any:
        s = a.smoothing[..., None]
        p, y = (self._classes_last(a, each) for each in (a.pred, a.target))
        return -((y * (1 - s) + s / p.shape[-1]) * self._log_softmax(p)).sum(-1)

    def kl_div(self, a: Any) -> Any:
        inputs = (self._classes_last(a, each) for each in (a.pred, a.target))
        p, y = (self._log_softmax(each / a.temperature[..., None]) for each in inputs)
        return a.temperature**2 * (self.xp.exp(y) * (y - p)).sum(-1)

    def _bins(self, a: Any) -> tuple[Any, Any, Any]:
        """The left and right edges, and the targets among them with a last axis of 1."""
        xp, value = self.xp, a.targets[..., None]
        if a.transform == "symlog":
            value = xp.where(value < 0, -1, 1) * xp.log1p(xp.where(value < 0, -value, value))
        if a.support is not None:
            return a.support[:-1], a.support[1:], value
        width = (a.high - a.low)[..., None] / a.logits.shape[-1]
        right = a.low[..., None] + width * xp.ones_like(a.logits).cumsum(-1)
        return right - width, right, value

    def hl_gauss_loss(self, a: Any) -> Any:
        xp, log_tail, (left, right, value) = self.xp, self.special.log_ndtr, self._bins(a)
        sigma = (a.sigma_ratio * (right - left).mean(-1) if a.sigma is None else a.sigma)[..., None]
        # Masses are differences of tails, scaled so that those of a far target do not underflow.
        value = xp.clip(value, left[..., :1] - 100 * sigma, right[..., -1:] + 100 * sigma)
        low, high = (left - value) / sigma, (right - value) / sigma
        near, far = xp.where(low > -high, -low, high), xp.where(low > -high, -high, low)
        scale = log_tail(xp.amax(near, -1))[..., None]
        tails = [xp.exp(log_tail(xp.clip(z, -200, 200)) - scale) for z in (near, far)]
        mass = tails[0] - tails[1]
        return -(mass * self._log_softmax(a.logits)).sum(-1) / mass.sum(-1)

    def two_hot_loss(self, a: Any) -> Any:
        xp, (left, right, value) = self.xp, self._bins(a)
        below, above = (left + right)[..., :-1] / 2, (left + right)[..., 1:] / 2
        past = xp.where(
            value < below, 0, xp.where(value < above, (value - below) / (above - below), 1)
        )
        one = xp.ones_like(past.sum(-1))[..., None]
        mass = xp.concatenate([one, past], -1) - xp.concatenate([past, 0 * one], -1)
        return -(mass * self._log_softmax(a.logits)).sum(-1)

    def ctc_loss(self, a: Any) -> Any:
        """Graves et al. (2006), in logarithms. The states are the labels, with blanks around."""
        xp, lse = self.xp, self.special.logsumexp
        rows = xp.zeros_like(a.logits[..., :1].sum((-2, -1)), dtype=int) + 0 * a.labels.sum(-1)
        rows = (rows + 0 * (a.blank + a.logit_lengths + a.label_lengths))[..., None]
        labels, blank = a.labels + rows, a.blank[..., None] + rows
        pairs = xp.stack([0 * labels + blank, labels], -1)
        states = xp.concatenate([pairs.reshape(*rows.shape[:-1], 2 * labels.shape[-1]), blank], -1)
        place = xp.ones_like(states).cumsum(-1) - 1
        may_skip = (place > 1) & (states != xp.roll(states, 2, -1))
        counts = xp.ones_like(a.logits, dtype=int).cumsum(-2) <= a.logit_lengths[..., None, None]
        logits = xp.where(counts, a.logits, 0)
        chances = self._pick(
            logits if a.log_probs else self._log_softmax(logits), states[..., None, :]
        )
        # With log_probs the op's gradient has e^logits added, which is the slope of this.
        excess = (
            xp.where(counts[..., 0], xp.exp(logits).sum(-1) - 1, 0).sum(-1) if a.log_probs else 0
        )

        def step(alpha: Any, frame: Any) -> Any:
            moves = [
                xp.where(may, xp.roll(alpha, by, -1), -HUGE)
                for by, may in ((1, place > 0), (2, may_skip))
            ]
            after = lse(xp.stack([alpha, *moves]), 0) + frame[0]
            return xp.where(frame[1], xp.where(after > -HUGE / 2, after, -HUGE), alpha)

        start = xp.where(place == 0, xp.zeros_like(chances.sum(-2)), -HUGE)
        by_frame = xp.moveaxis(chances, -2, 0), xp.moveaxis(counts[..., :1], -2, 0)
        alpha, last = self.reduce(step, by_frame, start), 2 * a.label_lengths[..., None]
        total = lse(xp.where((place == last) | (place == last - 1), alpha, -HUGE), -1)
        return xp.where(total > -HUGE / 2, excess - total, 0)
