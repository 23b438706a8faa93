"""Objects, states and a clock for the tests of state."""

import asyncio
import base64
import json

from trueup.base.addresses import Instance, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import error
from trueup.state.access.clock import Clock
from trueup.state.encryption.cipher import Decrypted, is_encrypted
from trueup.state.format.model import State, StoredObject

PROVIDER = ProviderConfig.parse('provider["terraform.io/builtin/terraform"]')


def at(name, deposed=None):
    return ObjectAddress(Instance.parse(f"terraform_data.{name}"), deposed)


def thing(id, **attributes):
    return StoredObject(PROVIDER, 0, json.dumps({"id": id, **attributes}, separators=(",", ":")).encode())


def state_of(*names, **fields):
    return State(objects={at(name): thing(name) for name in names}, **fields)


def names_in(state):
    return sorted(address.instance.resource.name for address in state.objects)


async def create(recorder, name, id=None):
    await recorder.begin(at(name), "create")
    await recorder.commit({at(name): thing(id or name)}, at(name))


def apply(session, steps, start=None):
    """Run a coroutine function as an apply: it is given the recorder."""

    async def run():
        async with session.journal(start or session.state.copy()) as recorder:
            await steps(recorder)

    asyncio.run(run())


class FakeClock(Clock):
    """Time passes only by `sleep`, and background work happens only by `tick`."""

    def __init__(self, time=0.0, timestamp="2030-01-01T00:00:00Z"):
        self.time = time
        self.actions = []
        self.on_sleep = lambda seconds: None
        self._timestamp = timestamp

    def now(self):
        return self.time

    def timestamp(self):
        return self._timestamp

    def sleep(self, seconds):
        self.time += seconds
        self.on_sleep(seconds)

    def every(self, seconds, action):
        self.actions.append(action)
        return lambda: self.actions.remove(action)

    def tick(self, seconds=0.0):
        self.time += seconds
        for action in self.actions:
            action()


class ToyCipher:
    """Hides text from a search, and checks keys, without the cost of deriving one. The key None is no key."""

    encrypts = True

    def __init__(self, key, *fallbacks):
        self.key, self.fallbacks = key, fallbacks

    def encrypt(self, data, clear=None):
        hidden = base64.b64encode(data).decode()
        return json.dumps(
            {**(clear or {}), "encryption_version": self.key, "encrypted_data": hidden}
        ).encode()

    def decrypt(self, data, name):
        envelope = json.loads(data) if is_encrypted(data) else {}
        key = envelope.get("encryption_version")
        if key not in (self.key, *self.fallbacks):
            raise error("Wrong key", name)
        return Decrypted(base64.b64decode(envelope["encrypted_data"]) if key else data, key != self.key)
