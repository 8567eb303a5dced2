"""Many trainings: configs x seeds, or a search over weights; here or on a Ray cluster."""
