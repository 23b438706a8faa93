"""A provider with no mind of its own: it passes each call to the test, and does as the answer says."""

import asyncio
import json

from trueup.providers import sdk


class Cloud(sdk.Provider):
    async def ask(self, operation, **fields):
        reader, writer = await asyncio.open_unix_connection(self.workdir.env["MODEL_CLOUD"])
        try:
            writer.write(json.dumps({"operation": operation, **fields}).encode() + b"\n")
            answer = json.loads(await reader.readline())
            if answer.get("tell_when_stopped"):
                await self.stopping.wait()
                writer.write(b"stopped\n")
                answer = json.loads(await reader.readline())
            return answer
        finally:
            writer.close()


@Cloud.register("cloud_vm")
class Vm(sdk.Resource[Cloud]):
    label: str = sdk.argument(replace=True)
    image: int = sdk.argument(replace=True)
    size: int
    uses: str = ""
    id: str = sdk.computed(stable=True)

    async def create(self):
        answer = await self.provider.ask("create", label=self.label, settings=self._settings())
        if "id" in answer:
            self.id = answer["id"]
        _raise_any_error(answer)

    async def read(self):
        answer = await self.provider.ask("read", id=self.id)
        _raise_any_error(answer)
        if not answer:
            raise sdk.NotFound
        self.label = answer["label"]
        for name, value in answer["settings"].items():
            setattr(self, name, value)

    async def update(self, prior):
        _raise_any_error(await self.provider.ask("update", id=self.id, settings=self._settings()))

    async def delete(self):
        _raise_any_error(await self.provider.ask("delete", id=self.id))

    def import_(self, id):
        self.id = id

    def _settings(self):
        return {"image": self.image, "size": self.size, "uses": self.uses}


def _raise_any_error(answer):
    if "error" in answer:
        raise sdk.Error("The cloud refused", answer["error"])
