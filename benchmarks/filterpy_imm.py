"""Trodden's IMM built from FilterPy's parts: the tests' oracle and the benchmark's peer."""

import numpy as np
from filterpy.kalman import IMMEstimator, KalmanFilter

from trodden.motion.tracking import imm


class FilterPyImm:
    """Starts from a FILTER record, and takes steps of `dt` with fixes of that `variance`."""

    def __init__(self, state, dt, variance, modes=imm.MODES):
        models = np.zeros(1, imm.MOTION_MODEL)
        imm.describe(models[0], dt)
        filters = [KalmanFilter(4, 2) for _ in range(modes)]
        for m, kalman in enumerate(filters):
            kalman.x, kalman.P = state["x"][m].copy(), state["P"][m].copy()
            kalman.F, kalman.Q = models["F"][0, m], models["Q"][0, m]
            kalman.H, kalman.R = np.eye(2, 4), variance * np.eye(2)
        switch = models["switch"][0, :modes, :modes]
        switch /= switch.sum(axis=1, keepdims=True)
        self.imm = IMMEstimator(filters, state["mu"][:modes].copy(), switch)

    def predict(self):
        """The prediction's mean and covariance, with the modes weighted as predicted."""
        self.imm.predict()
        weights, means = self.imm.cbar, np.array([kalman.x for kalman in self.imm.filters])
        spread = means - weights @ means
        within = np.tensordot(weights, [kalman.P for kalman in self.imm.filters], 1)
        return weights @ means, within + (weights * spread.T) @ spread
