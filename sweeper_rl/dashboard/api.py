"""The routes under /api. Whatever takes long runs in a thread, so that a stop never waits for it."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
from aiohttp import web
from pydantic import BaseModel, Field, RootModel, StrictStr, ValidationError

from sweeper_rl.config.schema import Reward
from sweeper_rl.dashboard.curves import Curves
from sweeper_rl.dashboard.drawing import describe_home, describe_swept
from sweeper_rl.dashboard.editor import Editor
from sweeper_rl.dashboard.edits import EDITS
from sweeper_rl.dashboard.stack import Command, Conflict, Stack, start_in
from sweeper_rl.errors import UserError
from sweeper_rl.maps.entries import Entry
from sweeper_rl.maps.places import MAX_PLACES, Dock
from sweeper_rl.maps.polygons import is_free
from sweeper_rl.mission.history import History

PAST_JOBS = 100  # that are listed

Body = TypeVar("Body", bound=BaseModel)


class Start(Entry):
    rooms: list[StrictStr] | None = Field(None, max_length=MAX_PLACES)


class Weights(RootModel[dict[str, Annotated[float, Field(strict=True, allow_inf_nan=False)]]]):
    pass


class Api:
    def __init__(self, stack: Stack) -> None:
        self._stack, self._editor, self._history = stack, Editor(stack), History()
        self._curves: Curves | None = None
        self._described: dict[Callable[..., Any], tuple[object, dict[str, Any]]] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/state", self._state),
            web.get("/api/home", self._home),
            web.get("/api/swept", self._swept),
            web.get("/api/obstacles", self._obstacles),
            web.get("/api/path", self._path),
            web.get("/api/training", self._training),
            web.get("/api/history", self._past_jobs),
            web.get(r"/api/history/{name:job-[\d-]{22}}.png", self._past_picture),
            web.post("/api/start", self._start),
            web.post(_one_of("/api", [x.value for x in Command if x is not Command.START]), self._command),
            web.put("/api/weights", self._set_weights),
            web.put("/api/pose", self._give_pose),
            web.post(_one_of("/api/places", list(EDITS)), self._edit),
        ]

    # Looking.

    async def _state(self, _request: web.Request) -> web.Response:
        """It is small, and asked for often. The revisions tell a page what else to fetch again."""
        stack = self._stack
        path = stack.trail.latest
        revisions = {
            "home": stack.layout.revision,
            "swept": stack.swept.revision if stack.swept else 0,
            "obstacles": stack.obstacles.revision,
            "path": path.revision,
        }
        facts = {"name": stack.name, "radius": stack.robot.radius, "can_edit": stack.places_file is not None}
        facts |= {"rooms": list(stack.layout.places.rooms), "revisions": revisions, "path_points": len(path.points)}
        return web.json_response(stack.report()._asdict() | facts | {"team": stack.team.described})

    async def _home(self, _request: web.Request) -> web.Response:
        return await self._once_for_all(describe_home, self._stack.layout)

    async def _swept(self, _request: web.Request) -> web.Response:
        return await self._once_for_all(describe_swept, self._stack.swept)

    async def _once_for_all(self, describe: Callable[[Any], dict[str, Any]], thing: object) -> web.Response:
        if describe not in self._described or self._described[describe][0] is not thing:
            self._described[describe] = thing, await asyncio.to_thread(describe, thing)
        return web.json_response(self._described[describe][1])

    async def _obstacles(self, _request: web.Request) -> web.Response:
        revision, discs = self._stack.obstacles
        return web.json_response({"revision": revision, "discs": discs.astype(float).round(3).tolist()})

    async def _path(self, request: web.Request) -> web.Response:
        first = request.query.get("from", "0")
        if not (first.isdecimal() and len(first) < 10):
            raise UserError("`from` should be the number of points to leave out; correct it")
        teammate = request.query.get("teammate")
        if not (trail := self._stack.trail if teammate is None else self._stack.team.trails.get(teammate)):
            raise UserError(f"there is no teammate {teammate!r}; /api/state lists them")
        revision, points = trail.latest
        return web.json_response({"revision": revision, "points": points[int(first) :]})

    async def _training(self, _request: web.Request) -> web.Response:
        run = self._stack.run
        if run and not (self._curves and self._curves.run == run):
            self._curves = Curves(run)
        curves = await asyncio.to_thread(self._curves.describe) if self._curves else None
        meanings = {name: field.description for name, field in Reward.model_fields.items()}
        doctor = self._stack.diagnosis._asdict()
        return web.json_response({"run": run and run.name, "curves": curves, "doctor": doctor, "meanings": meanings})

    async def _past_jobs(self, _request: web.Request) -> web.Response:
        entries = []
        for job in reversed(await asyncio.to_thread(self._history.jobs, PAST_JOBS)):
            picture = f"api/history/{job.name}.png" if self._history.picture_of(job) else None
            entries.append(job.model_dump(mode="json") | {"picture": picture})
        return web.json_response({"jobs": entries})

    async def _past_picture(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(self._history.folder / f"{request.match_info['name']}.png")

    # Asking.

    async def _start(self, request: web.Request) -> web.Response:
        rooms = (await _body(request, Start)).rooms
        return _reply(await (self._stack.command(Command.START) if rooms is None else start_in(self._stack, rooms)))

    async def _command(self, request: web.Request) -> web.Response:
        """A stop is not refused for its body."""
        command = Command(request.match_info["word"])
        if command in (Command.DOCK, Command.ARM, Command.RELEASE):
            await _body(request, Entry)
        return _reply(await self._stack.command(command))

    async def _set_weights(self, request: web.Request) -> web.Response:
        weights, known = (await _body(request, Weights)).root, self._stack.report().weights
        if not weights:
            raise UserError('the body names no weight; send one as {"collision": -0.5}')
        if known and (unknown := weights.keys() - known.keys()):
            raise UserError(f"there is no weight {min(unknown)!r:.60}; choose from {', '.join(known)}")
        await self._stack.set_weights(weights)
        return _reply(", ".join(f"{name} is now {weight:g}" for name, weight in weights.items()))

    async def _give_pose(self, request: web.Request) -> web.Response:
        pose, scene = (await _body(request, Dock)).pose, self._stack.layout.scene
        if not scene:
            raise Conflict("there is no map yet; wait for the stack to start")
        if not is_free(scene, np.array([pose[:2]]))[0]:
            raise UserError("that place is in a wall or off the map; choose one on the floor")
        self._stack.give_pose(pose)
        return _reply("the localiser has been told")

    async def _edit(self, request: web.Request) -> web.Response:
        edit = await _body(request, EDITS[request.match_info["word"]])
        await asyncio.to_thread(self._editor.save, edit)
        return _reply("saved")


def _one_of(prefix: str, words: list[str]) -> str:
    return f"{prefix}/{{word:(?:{'|'.join(words)})}}"


def _reply(message: str) -> web.Response:
    return web.json_response({"message": message})


async def _body(request: web.Request, kind: type[Body]) -> Body:
    data = await request.read()
    if data and request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="the body should be JSON; send `Content-Type: application/json`")
    try:
        return kind.model_validate_json(data or b"{}")
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the body"
        raise UserError(f"{where:.80}: {first['msg']}; correct it") from None
