"""Ways to correct class probabilities for new data. Each returns a (rows, classes) posterior."""

import numpy as np
from scipy import optimize

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.scores import log_softmax

_CLUSTER_ROUNDS = 10
_CLUSTER_DIMENSIONS = 64
_SHRINKAGE = 0.05
_EM_ROUNDS = 100
_FEW_CLASSES = 8


def _softmax(logits: Floats) -> tuple[Floats, Floats]:
    """The probabilities, which may overwrite the logits, and the logarithm of each row's normaliser."""
    # NumPy is slow along short rows, so few classes are laid out column by column.
    logits = np.asfortranarray(logits) if logits.shape[1] < _FEW_CLASSES else logits
    top = logits.max(axis=1, keepdims=True)
    logits -= top
    weights = np.exp(logits, out=logits)
    total = weights.sum(axis=1, keepdims=True)
    weights /= total
    return weights, (top + np.log(total))[:, 0]


def softmax(logits: Floats) -> Floats:
    return _softmax(logits.copy(order="K"))[0]


def lifted(log_probabilities: Floats, floor: float) -> Floats:
    """With `floor` added to each probability, so that nothing hangs on the digits that a log rounds away."""
    return np.log(np.exp(log_probabilities) + floor) if floor else log_probabilities


def _labelled_logit(logits: Floats, labels: Ints, doubt: float) -> float:
    """The mean logit of the true class, where `doubt` of each label is spread over the other classes."""
    true = logits[np.arange(len(labels)), labels]
    others = (logits.sum(axis=1) - true) / max(logits.shape[1] - 1, 1)
    return float(((1 - doubt) * true + doubt * others).mean())


def fit_temperature(logits: Floats, labels: Ints, doubt: float = 0.0) -> float:
    """The temperature with the least log-loss."""
    aim = _labelled_logit(logits, labels, doubt)

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return float(_softmax(logits * scale)[1].mean() - aim * scale)

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-4, 5), method="bounded").x))


def fit_calibration(logits: Floats, labels: Ints, doubt: float) -> tuple[float, Floats]:
    """The temperature and each class's bias with the least log-loss, which for two classes is Platt's fit.

    A class with no labelled row is left out, so that its absence is not taken for the model's fault.
    """
    present, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    bias, logits = np.zeros(logits.shape[1]), logits[:, present]
    shares, aim = counts / len(labels), _labelled_logit(logits, labels, doubt)
    unit = 1 / np.sqrt(shares)

    def loss(step: Floats) -> tuple[float, Floats]:
        scale, offsets = np.exp(step[0]), step[1:] * unit
        posterior, normalisers = _softmax(logits * scale + offsets)
        by_scale = scale * (np.vdot(posterior, logits) / len(logits) - aim)
        slope = np.append(by_scale, (posterior.mean(axis=0) - shares) * unit)
        return normalisers.mean() - scale * aim - offsets @ shares, slope

    bounds = [(-5, 4), *[(None, None)] * len(present)]
    options = {"gtol": 1e-6, "ftol": 1e-12, "maxiter": 100}
    found = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options=options).x
    bias[present] = found[1:] * unit
    return float(np.exp(-found[0])), bias


def matching_bias(logits: Floats, shares: Floats, firmness: float) -> Floats:
    """The bias b on each class's logit that brings the mean posterior to `shares` · exp(−b / firmness).

    This is the dual of entropic transport at cost −log p, with a relaxed marginal. A firm match
    forces the shares, and a loose one leaves alone what only a very large bias could move.
    """
    # Steps are taken in units of 1/√share, where rare and common classes have similar curvature.
    unit = 1 / np.sqrt(shares + 0.1 / len(shares))

    def loss(step: Floats) -> tuple[float, Floats]:
        posterior, normalisers = _softmax(logits + step * unit)
        wanted = shares * np.exp(np.minimum(-step * unit / firmness, 50))
        return normalisers.mean() + firmness * (wanted.sum() - 1), (posterior.mean(axis=0) - wanted) * unit

    options = {"gtol": 1e-4, "ftol": 1e-12, "maxiter": 200}
    found = optimize.minimize(loss, np.zeros(len(shares)), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x * unit)


def label_shift_shares(probabilities: Floats, source_shares: Floats) -> Floats:
    """The class shares that best explain the rows if nothing else changed, by expectation-maximisation."""
    return mixture_weights(probabilities / source_shares, np.ones(len(probabilities)), source_shares)


def mixture_weights(likelihoods: Floats, counts: Floats, start: Floats) -> Floats:
    """Maximum-likelihood class weights, given each cell's count and its likelihood under each class."""
    weights = start
    for _ in range(_EM_ROUNDS):
        previous = weights
        weights = weights * ((counts / (likelihoods @ weights + 1e-12)) @ likelihoods) + 1e-9
        weights /= weights.sum()
        if np.abs(weights - previous).sum() < 1e-5:
            break
    return weights


def clustered(points: Floats, start: Floats, shares: Floats, anchored: bool) -> Floats:
    """Refit a Gaussian for each class to the new rows, with one shared covariance, starting from `start`.

    Forcing the shares cuts through clusters when the shares have really moved, and this mends the cut.
    Where classes overlap, free clusters wander, so an anchored fit keeps half its weight on `start`.
    """
    points = _narrowed(points - points.mean(axis=0))
    count, width = points.shape
    spread = points.T @ points / count
    anchor = np.log(start + 1e-12) if anchored else None
    posterior = start
    for _ in range(_CLUSTER_ROUNDS):
        sizes = posterior.sum(axis=0) + 1e-6
        means = posterior.T @ points / sizes[:, None]
        within = spread - (means.T * sizes) @ means / count
        ridge = _SHRINKAGE * np.trace(within) / width + 1e-9 * (1 + np.trace(spread))
        directions = np.linalg.solve(within + ridge * np.eye(width), means.T)
        # With many classes the memory goes to matrices of this size, so one serves every round.
        logits = np.matmul(points, directions, out=None if posterior is start else posterior)
        logits += np.log(shares) - (means * directions.T).sum(axis=1) / 2
        if anchor is not None:
            logits += anchor
            logits /= 2
        posterior = _softmax(logits)[0]
    return posterior


def _narrowed(centred: Floats) -> Floats:
    if centred.shape[1] <= _CLUSTER_DIMENSIONS:
        return centred
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_CLUSTER_DIMENSIONS:])


def tempered(log_probabilities: Floats, temperature: float) -> Floats:
    return log_softmax(log_probabilities / temperature)
