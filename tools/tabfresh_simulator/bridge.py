"""Bridge clients in containers: each runs some refreshes, drains on SIGTERM if it is set to, and dies on SIGKILL."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tabfresh_simulator.content import Job


@dataclass(eq=False)
class Client:
    name: str
    capacity: int = 10
    draining_timeout: float | None = 1800  # None: draining is off
    state: Literal["up", "draining", "down"] = "up"
    jobs: list[Job] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    lives: int = 0


class Bridge:
    """With no clients, the pool is a mere capacity."""

    def __init__(
        self, at: Callable[[float, Callable[[], object]], None], cut_off: Callable[[Job, float], None]
    ) -> None:
        self.clients: list[Client] = []
        self._at = at
        self._cut_off = cut_off

    @property
    def is_connected(self) -> bool:
        return not self.clients or any(client.state == "up" for client in self.clients)

    def take(self, job: Job) -> bool:
        free = [client for client in self.clients if client.state == "up" and len(client.jobs) < client.capacity]
        if free:
            min(free, key=lambda client: len(client.jobs)).jobs.append(job)
        return bool(free) or not self.clients

    def finished(self, job: Job, now: float) -> None:
        for client in (client for client in self.clients if job in client.jobs):
            client.jobs.remove(job)
            if client.state == "draining" and not client.jobs:
                self._exit(client, "natural", now)

    def terminate(self, client: Client, now: float) -> None:
        if client.state != "up":
            return None
        if client.draining_timeout is None:
            client.log.append("enableDraining=false")
            return self.kill(client, now)
        client.state, life, limit = "draining", client.lives, now + min(max(client.draining_timeout, 60), 14_400)
        client.log.append("enableDraining=true; beginning graceful drain")
        if not client.jobs:
            return self._exit(client, "natural", now)
        return self._at(limit, lambda: self._exit(client, "wait_elapsed", limit) if client.lives == life else None)

    def kill(self, client: Client, now: float) -> None:
        client.state, client.lives = "down", client.lives + 1
        for job in list(client.jobs):
            self._cut_off(job, now)

    def start(self, client: Client) -> None:
        assert client.state == "down"
        client.state = "up"

    def _exit(self, client: Client, outcome: str, now: float) -> None:
        client.log.append(f"BridgeDrainMetrics: outcome={outcome}")
        self.kill(client, now)
