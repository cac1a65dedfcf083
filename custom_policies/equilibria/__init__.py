"""One stage game: minimax, Nash and correlated equilibria, each checked by its gap."""

from custom_policies.equilibria.correlated import OBJECTIVES
from custom_policies.equilibria.solvers import (
    CorrelatedEquilibrium,
    MatrixSolution,
    NashEquilibrium,
    solve_correlated,
    solve_matrix_game,
    solve_nash,
)
from custom_policies.equilibria.tableau import Workspace, workspace

__all__ = [
    "OBJECTIVES",
    "CorrelatedEquilibrium",
    "MatrixSolution",
    "NashEquilibrium",
    "Workspace",
    "solve_correlated",
    "solve_matrix_game",
    "solve_nash",
    "workspace",
]
