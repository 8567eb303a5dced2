"""Evaluation, pictures and reports."""
