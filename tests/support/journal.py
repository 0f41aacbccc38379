"""A journal in memory that can die at a chosen step."""

import json


class Crash(BaseException):
    pass


class MemoryJournal:
    def __init__(self, state=None, fuse=-1):
        self.state, self.fuse = state or {}, fuse

    def check(self):
        self.fuse -= 1
        if self.fuse == 0:
            raise Crash

    def save(self, state):
        self.check()
        self.state = json.loads(json.dumps(state))
        self.check()

    def claim(self, identity):
        pass

    def progress(self, *event):
        pass
