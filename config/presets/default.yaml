# The schema's own defaults. `sweeper config` prints them as a file to edit.
version: 1
