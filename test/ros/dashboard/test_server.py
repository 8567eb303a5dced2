"""The server of a lone dashboard node."""

from flat import KITCHEN, save_flat
from helpers import rectangle
from web_client import WebClient

from sweeper_rl.maps.places_file import load_places

ZONE = {"name": "mat", "corners": rectangle(2, 0.2, 2.5, 0.7)}
FOREIGN = [
    {"Origin": "http://other.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Referer": "http://other.example/form"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Host": "other.example", "Origin": "http://other.example"},
    {"Host": "localhost.other.example"},
]
MISTAKES = [
    ("POST", "places/add_zone", "{", 400, "Invalid JSON"),
    ("POST", "places/add_zone", ZONE | {"name": "RUG"}, 400, "named 'RUG' already"),
    ("POST", "places/add_zone", ZONE | {"name": " "}, 400, "needs a name"),
    ("POST", "places/add_zone", ZONE | {"name": "x" * 70_000}, 413, "64,000 bytes"),
    ("POST", "places/add_zone", ZONE | {"corners": [[k, k * k] for k in range(201)]}, 400, "at most 200"),
    ("POST", "places/add_zone", ZONE | {"corners": [[2, 0], [3, 1], [3, 0], [2, 1]]}, 400, "crosses itself"),
    ("POST", "places/add_zone", ZONE | {"corners": rectangle(0, 0.5, 1, 1.5)}, 400, "dock at (0.25, 1) is in the"),
    ("POST", "places/add_zone", ZONE | {"corners": rectangle(20, 0, 21, 1)}, 400, "draw it on the floor"),
    ("POST", "places/delete_zone", {"name": "mat"}, 400, "no zone 'mat'"),
    ("POST", "places/place_dock", {"x": 1.65, "y": 0.5}, 400, "in a wall"),
    ("POST", "places/merge_rooms", {"rooms": ["hall", KITCHEN]}, 400, "do not touch"),
    ("POST", "places/rename_room", {"room": "hall", "name": "Study"}, 400, "already"),
    ("POST", "start", {"rooms": ["attic"]}, 400, "choose from 'hall'"),
    ("POST", "start", {"rooms": "hall"}, 400, "rooms"),
    ("PUT", "weights", '{"collision": NaN}', 400, "finite"),
    ("PUT", "weights", {"collision": True}, 400, "number"),
    ("PUT", "pose", {"x": 9, "y": 9}, 400, "off the map"),
    ("GET", "start", None, 405, "Not Allowed"),
    ("POST", "estop", None, 503, "safety_gate is not running"),
]


def test_other_sites_and_mistakes_change_nothing_and_an_edit_is_saved(ros):
    ros.start_node("dashboard", "web:=0", *save_flat(ros.folder))
    web, path = WebClient(ros), ros.folder / "places.yaml"
    before = path.read_bytes()
    for headers in FOREIGN:
        assert web.send("POST", "/api/places/add_zone", ZONE, headers)[0] == 403, headers
        assert web.send("GET", "/api/state", None, headers)[0] == 403, headers
    assert web.send("POST", "/api/places/add_zone", ZONE, {"Content-Type": "text/plain"})[0] == 415
    for method, route, body, status, cause in MISTAKES:
        answer = web.send(method, f"/api/{route}", body)
        assert answer[0] == status and cause in answer[1]["error"], answer
    assert path.read_bytes() == before

    assert web.send("POST", "/api/places/add_zone", ZONE, {"Origin": web.url})[0] == 200
    assert list(load_places(path).keep_out) == ["rug", "mat"]
    ros.until(lambda: [zone["name"] for zone in web.get("home")["zones"]] == ["rug", "mat"])
    path.write_text("rooms: [half typed")
    assert web.send("POST", "/api/places/delete_zone", {"name": "mat"})[0] == 409
    assert path.read_text() == "rooms: [half typed"


def test_with_a_token_nothing_of_the_home_is_given_without_it(ros):
    token = ros.environment["SWEEPER_WEB_TOKEN"] = "0123456789abcdef"
    ros.start_node("dashboard", "web:=0", *save_flat(ros.folder))
    web = WebClient(ros)
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        assert web.send("GET", "/api/home", None, headers)[0] == web.send("POST", "/api/arm", None, headers)[0] == 401
    status, state = web.send("GET", "/api/state", None, {"Authorization": f"Bearer {token}", "Host": "robot.local"})
    assert status == 200 and state["rooms"] == ["hall", "study", KITCHEN]
    assert web.send("GET", "/")[0] == 200 and token not in ros.log
