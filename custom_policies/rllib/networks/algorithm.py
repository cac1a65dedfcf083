"""The training loop of DQN and PPO."""

from typing import Any

from ray.rllib.utils.metrics import LEARNER_RESULTS

from custom_policies.policy import Policy
from custom_policies.rllib.algorithm import LineupAlgorithm
from custom_policies.rllib.networks.pool import POOL
from soccer_zoo.core.errors import InputError


class NetworkAlgorithm(LineupAlgorithm):
    """Mix in before RLlib's `DQN` or `PPO`."""

    def training_step(self) -> None:
        for samples in self.samples_of_iteration():
            self.learn(samples)
        self.metrics.aggregate([self._on_learner("take_metrics")], key=LEARNER_RESULTS)

    def learn(self, samples: list[Any]) -> None:
        self._on_learner("learn", samples)

    def _on_learner(self, method: str, *arguments: Any) -> Any:
        if self.local_learner is not None:
            return getattr(self.local_learner, method)(*arguments)

        def call(learner: Any) -> Any:
            try:
                return getattr(learner, method)(*arguments)
            except InputError as error:
                return error  # raised in a remote Learner, it would only be logged

        answer = self.learner_group.foreach_learner(call).result_or_errors[0].get()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _share_modules_with_local_runner(self) -> list[str]:
        unsynced = super()._share_modules_with_local_runner()
        is_shared = self.local_learner is not None and not self.config.num_env_runners
        return [*unsynced, POOL] if self.config.plays_itself and not is_shared else unsynced

    def get_policies(self) -> dict[Any, Policy]:
        """After self-play, the pool's seats get the trained network too."""
        policies, agents = super().get_policies(), self.config.task.agents
        if self.config.plays_itself:
            policies |= {agents[seat]: policies[agents[0]] for seat in self.config.roles[-1].seats}
        return policies
