"""Saves edits to the places file, from which the nodes take them up."""

import threading

from sweeper_rl.dashboard.edits import Edit
from sweeper_rl.dashboard.stack import Conflict, Stack
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places_file import checked_places, load_places, save_places
from sweeper_rl.maps.places_fit import fitted_zones
from sweeper_rl.maps.zones import Zones


class Editor:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._one_at_a_time = threading.Lock()

    def save(self, edit: Edit) -> None:
        """It starts from the file, which the owner or another page may just have changed. This can take a second."""
        path, scene = self._stack.places_file, self._stack.layout.scene
        if not path:
            raise Conflict("this stack has no places file; make one with `sweeper rooms`, and give it as places:=")
        if not scene:
            raise Conflict("there is no map yet; wait for the stack to start")
        with self._one_at_a_time:
            try:
                before = load_places(path)
            except UserError as error:
                raise Conflict(str(error)) from None
            places = checked_places(edit.applied_to(before).model_dump())
            if places.keep_out.keys() - Zones.of(places, scene).shapes.keys():
                raise UserError("the zone lies off the map; draw it on the floor")
            fitted_zones(places, scene, self._stack.robot)
            report = self._stack.report()
            for room in report.job_rooms if report.has_job else ():
                if places.rooms.get(room) != before.rooms.get(room):
                    raise Conflict(f"the room {room!r} is part of the job; stop the job first")
            save_places(places, path)
