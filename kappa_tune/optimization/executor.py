"""What runs the tasks of searches. Results never depend on the executor."""

from collections.abc import Callable, Sequence
from typing import Protocol

from threadpoolctl import threadpool_limits

from kappa_tune.optimization.coordinator import SearchCoordinator
from kappa_tune.optimization.tasks import TaskContext


class Executor(Protocol):
    def run_tasks(
        self, coordinators: Sequence[SearchCoordinator], on_result: Callable[[], None]
    ) -> None:
        """Run tasks until every search has finished, and call `on_result` after each."""


class InlineExecutor:
    """Runs one task at a time in this process, on one thread as a Ray worker does."""

    def run_tasks(
        self, coordinators: Sequence[SearchCoordinator], on_result: Callable[[], None]
    ) -> None:
        with threadpool_limits(1):
            for coordinator in coordinators:
                context = TaskContext(*coordinator.context_arguments)
                while task := coordinator.get_next_task():
                    coordinator.record_result(task, task.run_in_context(context))
                    on_result()
