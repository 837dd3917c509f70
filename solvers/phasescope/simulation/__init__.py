"""Trainers, the result store and campaigns."""
