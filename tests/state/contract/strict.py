"""For servers that take a state only from the holder of its lock."""

from tests.state.contract.basics import YOURS
from tests.state.contract.place import Place


class StrictPlace(Place):
    def overwrite(self, data):
        state_file = self.run().state_file
        if holder := state_file.holder():
            state_file.unlock(holder)
        state_file.lock(YOURS)
        found = state_file.read()
        state_file.write(data, found and found.version)
        state_file.unlock(YOURS)
