"""A flat of three small rooms in a row, with a rug and a dock."""

from helpers import box_scene, rectangle

from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places_file import checked_places, save_places

FLAT = box_scene(5, 2, [(1.6, 0, 1.7, 1.1), (3.3, 0, 3.4, 1.1)])
KITCHEN = "Küche, <b>"
ROOMS = {"hall": rectangle(0, 0, 1.65, 2), "study": rectangle(1.65, 0, 3.35, 2), KITCHEN: rectangle(3.35, 0, 5, 2)}
DOCK = {"x": 0.25, "y": 1.0, "yaw": 3.1416}
PLACES = checked_places({"dock": DOCK, "rooms": ROOMS, "keep_out": {"rug": rectangle(4.3, 0, 5, 0.8)}})


def save_flat(folder):
    """Returns the launch arguments that name its files."""
    save_map(FLAT, folder / "m.yaml")
    save_places(PLACES, folder / "places.yaml")
    return "map:=m.yaml", "places:=places.yaml"
