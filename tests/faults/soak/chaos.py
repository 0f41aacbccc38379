"""The faults of a soak, drawn from a seed. Each is aimed only at the stack's own processes."""

import contextlib
import os
import random
import signal
import threading
import time
from collections import Counter
from functools import partial

from tests.faults.journey import BEFORE_PUSHING
from tests.faults.scene import AFTER_CLAIMING, BEFORE_COMMITTING
from tests.faults.stack import QUICK
from tests.support.processes import eventually, processes

LEASE_SECONDS = float(QUICK["HEDGEROW_LEASE_SECONDS"])
# A kill at a random moment mostly finds a process idle. These are the moments at which it has most to lose.
MOMENTS = {
    "after a claim": AFTER_CLAIMING,
    "before a commit": BEFORE_COMMITTING,
    "before a push": BEFORE_PUSHING,
    "amid a write": 'UPDATE "units_unit"',
    "amid an event": 'INSERT INTO "units_event"',
    "amid a delivery": 'UPDATE "units_delivery"',
}
AMBUSH_SECONDS = 3


class Chaos:
    def __init__(self, stack, seed, diary):
        self._stack, self._random, self._diary = stack, random.Random(seed), diary
        self._pauses = []
        self.caused = Counter()
        # By name: its weight, and a function that says whether it found something to hit.
        self._faults = {
            "kill a worker": (8, partial(self._kill, "worker")),
            "kill a web process": (4, partial(self._kill, "web")),
            "kill the sweeper": (2, partial(self._kill, "sweeper")),
            "pause a worker": (4, partial(self._pause, "worker")),
            "pause a web process": (1, partial(self._pause, "web")),
            "pause the sweeper": (1, partial(self._pause, "sweeper")),
            "kill all of serve": (2, self._kill_serve),
            **{f"kill {moment}": (2, partial(self._ambush, point)) for moment, point in MOMENTS.items()},
        }
        if stack.postgres:
            self._faults |= {
                "restart Redis": (2, self._restart_redis),
                "restart PostgreSQL": (1, partial(self._restart_postgres, "fast")),
                "crash PostgreSQL": (2, partial(self._restart_postgres, "immediate")),
            }
        else:
            self._faults["lose the messages"] = (2, self._lose_messages)

    def cause(self, count, stop):
        """Deal from a shuffled deck, so that every kind has its turn."""
        deck = []
        while self.caused.total() < count and not stop.wait(self._random.uniform(0.2, 2.8)):
            if not deck:
                deck = [name for name, (weight, _) in self._faults.items() for _ in range(weight)]
                self._random.shuffle(deck)
            name = deck.pop()
            if self._faults[name][1]():
                self.caused[name] += 1
                print(time.strftime("%T"), name, file=self._diary, flush=True)
        for pause in self._pauses:
            pause.join()

    def _signal(self, pid, number):
        """False if the process has ended already."""
        with contextlib.suppress(ProcessLookupError):
            if pid in self._stack.pids():
                os.kill(pid, number)
                return True
        return False

    def _victim(self, role):
        found = sorted(pid for pid, command in processes(self._stack.server.process.pid).items() if role in command)
        draw = self._random.random()  # also if there is none, so that the seed's later choices stay the same
        return found[int(draw * len(found))] if found else None

    def _kill(self, role):
        return self._signal(self._victim(role), signal.SIGKILL)

    def _pause(self, role):
        """Other faults go on meanwhile. Half of the pauses outlast a lease."""
        pid = self._victim(role)
        self._pauses.append(
            threading.Timer(self._random.uniform(0, 2 * LEASE_SECONDS), self._signal, [pid, signal.SIGCONT])
        )
        paused = self._signal(pid, signal.SIGSTOP)
        self._pauses[-1].start()
        return paused

    def _ambush(self, point):
        pid = self._stack.trapped_within(point, AMBUSH_SECONDS)
        killed = self._signal(pid, signal.SIGKILL)
        self._stack.open_trap()
        return killed

    def _kill_serve(self):
        server = self._stack.server
        server.url = None  # Its port is about to be anyone's.
        os.killpg(server.process.pid, signal.SIGKILL)
        server.process.wait()
        eventually(lambda: not self._stack.pids())
        print(server.output, file=self._diary, flush=True)
        server.start("--workers", "2")
        return True

    def _restart_redis(self):
        self._stack.redis.kill()
        time.sleep(self._random.uniform(0, 2))
        self._stack.redis.start()
        return True

    def _restart_postgres(self, mode):
        self._stack.postgres.stop(mode)
        time.sleep(self._random.uniform(0, 2))
        self._stack.postgres.start()
        return True

    def _lose_messages(self):
        """False if none was waiting."""
        messages = list(self._stack.data.glob("broker/*/*.msg"))
        for message in messages:
            message.unlink(missing_ok=True)
        return bool(messages)
