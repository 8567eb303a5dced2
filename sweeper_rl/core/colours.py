"""The colours that all pictures share."""

WALL = 62, 66, 76
OUT_OF_REACH = 226, 226, 226
SWEPT = 205, 232, 244
SWEPT_DEEP = 140, 196, 230  # beside floor that is grey, and not orange
UNSWEPT = 246, 176, 84
PATH = 24, 78, 140
ZONE = 200, 40, 40
DOCK = 20, 130, 70
ROBOT = 20, 20, 20

# One for each robot of a team. None is like the orange of unswept floor or the purple of a contact.
TEAM = PATH, (200, 40, 40), (20, 130, 70), (130, 140, 0), (120, 80, 200), (140, 90, 20), (0, 160, 190), (235, 100, 160)
